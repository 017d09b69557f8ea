//! RSA keys, made once per process, and RS256 tokens. No JWT library is used, so as not to share a
//! fault with the one under test.

use std::sync::LazyLock;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{
    KeyPair as _, RSA_PKCS1_2048_8192_SHA256, RSA_PKCS1_SHA256, UnparsedPublicKey,
};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD as BASE64_URL};
use serde_json::{Value, json};

pub static APP: LazyLock<Key> = LazyLock::new(Key::generate);
pub static ISSUER: LazyLock<Key> = LazyLock::new(Key::generate);

const KEY_ID: &str = "sandbox";
/// The bytes that PKCS#8 puts before a PKCS#1 key of this size.
const PKCS8_HEADER: usize = 26;

pub struct Key(KeyPair);

impl Key {
    fn generate() -> Self {
        Self(KeyPair::generate(KeySize::Rsa2048).expect("an RSA key"))
    }

    pub fn pem(&self) -> String {
        let der = self.0.as_der().expect("an encodable key");
        let lines = der.as_ref()[PKCS8_HEADER..].chunks(48);
        let body: String = lines
            .map(|line| BASE64_STANDARD.encode(line) + "\n")
            .collect();
        let label = "RSA PRIVATE KEY";
        format!("-----BEGIN {label}-----\n{body}-----END {label}-----\n")
    }

    pub fn jwk(&self) -> Value {
        let public = self.0.public_key();
        json!({
            "kty": "RSA", "alg": "RS256", "use": "sig", "kid": KEY_ID,
            "n": BASE64_URL.encode(public.modulus().big_endian_without_leading_zero()),
            "e": BASE64_URL.encode(public.exponent().big_endian_without_leading_zero()),
        })
    }

    pub fn sign(&self, claims: &Value) -> String {
        let header = json!({"alg": "RS256", "typ": "JWT", "kid": KEY_ID});
        let message = [&header, claims]
            .map(|part| BASE64_URL.encode(part.to_string()))
            .join(".");
        let mut signature = vec![0; self.0.public_modulus_len()];
        self.0
            .sign(
                &RSA_PKCS1_SHA256,
                &SystemRandom::new(),
                message.as_bytes(),
                &mut signature,
            )
            .expect("a signature");
        format!("{message}.{}", BASE64_URL.encode(signature))
    }

    /// The claims of a token that this key signed.
    pub fn verify(&self, token: &str) -> Option<Value> {
        let (message, signature) = token.rsplit_once('.')?;
        let (header, claims) = message.split_once('.')?;
        let parse = |part| serde_json::from_slice::<Value>(&BASE64_URL.decode(part).ok()?).ok();
        UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, self.0.public_key().as_ref())
            .verify(message.as_bytes(), &BASE64_URL.decode(signature).ok()?)
            .ok()?;
        (parse(header)?["alg"] == "RS256").then(|| parse(claims))?
    }
}
