//! Changes to classes and volumes. `tests/it/peers/storage.rs` holds many more against an API server.

use super::*;

const CLASS: &str = "\
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: scratch}
provisioner: fsx.csi.aws.com
parameters:
  subnetId: subnet-0000000a
  securityGroupIds: sg-0000000a
  subPathPattern: ${.PVC.name}
";

const VOLUME: &str = "\
apiVersion: v1
kind: PersistentVolume
metadata: {name: uploads}
spec:
  capacity: {storage: 5Gi}
  csi: {driver: efs.csi.aws.com, volumeHandle: one}
";

const SUBNET: &str = "subnet-0000000a => subnet-0000000b";
const FLUX: &str = "scratch => scratch, annotations: {kustomize.toolkit.fluxcd.io/force: enabled}";

#[test]
fn a_class_keeps_its_parameters() {
    let forced = format!("{SUBNET} && {FLUX}");
    updates(
        "deployer: flux",
        CLASS,
        &[
            (
                SUBNET,
                "error storage-immutable-change a/x.yaml:6 | fluxcd.io/force",
            ),
            (
                "  securityGroupIds: sg-0000000a\n => ",
                "error storage-immutable-change a/x.yaml:3 | is removed",
            ),
            (&forced, ""),
            (&format!("{SUBNET} && scratch => scratch-2"), ""),
            ("parameters: => reclaimPolicy: Delete\nparameters:", ""),
            (
                "subnet-0000000a => ${SUBNET}",
                "warning storage-immutable-change",
            ),
        ],
    );
    let refused = "error storage-immutable-change | Force=true,Replace=true";
    updates("deployer: argocd", CLASS, &[(&forced, refused)]);
    let option = ", annotations: {argocd.argoproj.io/sync-options: 'Force=true,Replace=true'}";
    let recreated = CLASS.replace("scratch", &format!("scratch{option}"));
    let without_option = format!("{SUBNET} && {option} => ");
    updates("deployer: argocd", &recreated, &[(&without_option, "")]);
    updates("", CLASS, &[(SUBNET, "error storage-immutable-change")]);
}

#[test]
fn a_volume_keeps_its_source() {
    let forced = format!("one => two && {}", FLUX.replace("scratch", "uploads"));
    updates(
        "deployer: flux",
        VOLUME,
        &[
            (
                "one => two",
                "error storage-immutable-change a/x.yaml:6 | `csi.volumeHandle`",
            ),
            (&forced, "error storage-immutable-change | new names"),
            ("5Gi => 6Gi", ""),
        ],
    );
}

#[test]
fn an_object_is_followed_to_another_file_and_into_a_patch() {
    let changed = VOLUME.replace("one", "two");
    let found = |base: Files, head: Files| listed(&check_with("", Some(base), head, Aws::Answers));
    expect(
        &found(&[("old/x.yaml", VOLUME)], &[("new/y.yaml", &changed)]),
        "error storage-immutable-change a/new/y.yaml",
        "moved",
    );
    let base = ("base/x.yaml", VOLUME);
    let overlay = ("kustomization.yaml", "patches: [{path: p.yaml}]");
    expect(
        &found(
            &[base, overlay, ("p.yaml", VOLUME)],
            &[base, overlay, ("p.yaml", &changed)],
        ),
        "warning storage-immutable-change a/p.yaml",
        "patched",
    );
}
