//! gomplate's functions that are not here, and what to use instead.

use crate::render::error::TemplateError;

const UNREPEATABLE: &str =
    "its value would differ on every run, and each run would open a pull request";
const OUTSIDE: &str = "templates cannot reach the network or the machine";
const ABSENT: &str = "arnsync does not have it";

/// Names, where a whole namespace ends in a dot; the reason; the alternative. The first row wins.
pub const TABLE: &[(&str, &str, &str)] = &[
    (
        "random. uuid.V1 uuid.V4 time.Now time.Since time.Until",
        UNREPEATABLE,
        "put a fixed value in `vars`, or derive one with `crypto.SHA256`",
    ),
    ("aws.Account", OUTSIDE, "use `.account`"),
    ("aws.EC2Region ec2region", OUTSIDE, "use `.region`"),
    (
        "aws. gcp. sockaddr. ec2meta ec2dynamic ec2tag ec2tags",
        OUTSIDE,
        "use a lookup such as `vpc` or `parameter`, or put the value in `vars`",
    ),
    (
        "net.LookupIP net.LookupIPs net.LookupCNAME net.LookupSRV net.LookupSRVs net.LookupTXT",
        OUTSIDE,
        "put the value in `vars`",
    ),
    (
        "file.Write",
        "a template has one output",
        "use one template per file, or `render` in .arnsync.yaml",
    ),
    (
        "file.Stat file.Walk",
        ABSENT,
        "use `file.Exists`, `file.IsDir` or `file.ReadDir`",
    ),
    ("env.Env env.HasEnv", ABSENT, "use `.Env` or `getenv`"),
    (
        "coll.JSONPath jsonpath coll.JQ jq",
        ABSENT,
        "use `index`, `range` and `coll.Pick`",
    ),
    (
        "data.CUE cue data.ToCUE toCUE",
        ABSENT,
        "use `data.YAML` or `data.ToYAML`",
    ),
    ("data.ToCSV toCSV", ABSENT, "use `range` and `join`"),
    (
        "conv.URL urlParse",
        ABSENT,
        "use `regexp.Find` or `strings.Split`",
    ),
    ("strings.Abbrev", ABSENT, "use `strings.Trunc`"),
    (
        "strings.Slug",
        ABSENT,
        "use `strings.KebabCase` and `strings.ToLower`",
    ),
    ("strings.WordWrap", ABSENT, "use `regexp.Replace`"),
    (
        "net. semver. time. uuid.",
        ABSENT,
        "put the result in `vars`, or work on the text with `regexp` and `strings`",
    ),
    (
        "crypto.Bcrypt crypto.PBKDF2 crypto.PBKDF2MCF crypto.WPAPSK crypto.SHA512_224 \
         crypto.EncryptAES crypto.DecryptAES crypto.RSAEncrypt crypto.RSADecrypt \
         crypto.RSAGenerateKey crypto.ECDSAGenerateKey crypto.Ed25519GenerateKey",
        ABSENT,
        "keep secrets out of git; for a checksum use `crypto.SHA256`",
    ),
];

pub fn refusal(name: &str) -> Option<TemplateError> {
    let covers = |entry: &str| entry == name || (entry.ends_with('.') && name.starts_with(entry));
    let (_, reason, instead) = TABLE
        .iter()
        .find(|(names, ..)| names.split(' ').any(covers))?;
    Some(TemplateError::new(format!("`{name}` is not supported: {reason}")).help(*instead))
}

/// What people who know Helm reach for.
pub fn from_helm(name: &str) -> Option<String> {
    let instead = match name {
        "nindent" => "a line break and `indent`",
        "list" => "`coll.Slice`",
        "upper" => "`toUpper`",
        "lower" => "`toLower`",
        "replace" => "`replaceAll`",
        "b64enc" => "`base64.Encode`",
        "b64dec" => "`base64.Decode`",
        "sha256sum" => "`crypto.SHA256`",
        "hasKey" => "`has`",
        "fromYaml" => "`yaml`",
        "fromJson" => "`json`",
        "requiredEnv" => "`getenv` and `required`",
        _ => return None,
    };
    Some(format!("that is Helm's name; use {instead}"))
}
