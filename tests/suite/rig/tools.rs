//! Locates the provider binary and the tools that `scripts/tools` installs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use terraform_provider_hardened::ADDRESS;

/// The provider, as cargo built it.
pub const BINARY: &str = env!("CARGO_BIN_EXE_terraform-provider-hardened");

/// A path in the checkout.
pub fn repository(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A program in `.tools/bin`.
pub fn tool(name: &str) -> PathBuf {
    installed(Path::new("bin").join(name))
}

pub(super) fn installed(path: impl AsRef<Path>) -> PathBuf {
    let path = repository(".tools").join(path);
    assert!(path.exists(), "{} is missing. Run `scripts/tools` to install it.", path.display());
    path
}

/// An unpacked filesystem mirror that holds [`stripped_binary`].
pub(super) fn mirror() -> &'static Path {
    static MIRROR: LazyLock<PathBuf> = LazyLock::new(|| {
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mirrors");
        fs::create_dir_all(&cache).unwrap();
        let lock = fs::File::create(cache.with_extension("lock")).unwrap();
        lock.lock().unwrap();
        let built = fs::metadata(BINARY).unwrap().modified().unwrap();
        let mirror = cache.join(built.duration_since(std::time::UNIX_EPOCH).unwrap().as_nanos().to_string());
        if !mirror.exists() {
            fs::remove_dir_all(&cache).unwrap();
            let unfinished = cache.join("unfinished");
            strip_to(&unfinished.join(path_in_mirror()));
            fs::rename(unfinished, &mirror).unwrap();
        }
        mirror
    });
    &MIRROR
}

/// The provider without its symbols. The CLIs hash the binary on every command, so a smaller one is faster.
pub fn stripped_binary() -> PathBuf {
    mirror().join(path_in_mirror())
}

fn path_in_mirror() -> String {
    let os = std::env::consts::OS.replace("macos", "darwin");
    let arch = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    let version = env!("CARGO_PKG_VERSION");
    format!("{ADDRESS}/{version}/{os}_{arch}/terraform-provider-hardened_v{version}")
}

fn strip_to(copy: &Path) {
    fs::create_dir_all(copy.parent().unwrap()).unwrap();
    let status = Command::new("strip").arg("-o").arg(copy).arg(BINARY).status();
    assert!(status.expect("the tests need `strip`, which comes with the C compiler").success());
}
