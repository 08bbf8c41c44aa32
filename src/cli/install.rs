//! The `install` command: puts this executable where Terraform and OpenTofu find it without a registry.
//!
//! That is the user's plugin folder, or with `--here` the one in a root module. Both have the layout of a
//! filesystem mirror, and both CLIs search them with no setting.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tempfile::NamedTempFile;

use super::adopt;
use crate::ADDRESS;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const ROOT_PLUGINS: &str = "terraform.d/plugins";

/// Installs the running executable for the current user, and returns what to tell them.
pub fn for_user() -> io::Result<String> {
    let cli_folder = cli_folder()?;
    // Decided before installing, which creates the folder.
    let warning = hidden_settings_warning(&cli_folder).unwrap_or_default();
    let installed = install(&env::current_exe()?, &cli_folder.join("plugins"))?;
    Ok(instructions(&installed) + &warning)
}

/// Installs it in the root module in the working folder, for CI runners where no install step can be added.
pub fn in_root() -> io::Result<String> {
    if !adopt::has_configuration(Path::new(".")) {
        return Err(io::Error::other(
            "this folder has no configuration files. Run it in the root module's folder.",
        ));
    }
    let installed = install(&env::current_exe()?, Path::new(ROOT_PLUGINS))?;
    Ok(format!(
        "{}\n\nCommit it, and the lock file after `init`:\n  git add -f -- {ROOT_PLUGINS}\n\
         It runs on {} only. For a runner on another platform, unzip that platform's release beside it,\n\
         and run `terraform providers lock -fs-mirror={ROOT_PLUGINS}` with a -platform for each.",
        instructions(&installed),
        go_platform(OS, ARCH),
    ))
}

/// The folder whose `plugins` both CLIs search, unless their settings say otherwise.
fn cli_folder() -> io::Result<PathBuf> {
    let (variable, parent, name) = if cfg!(windows) {
        ("APPDATA", env::var_os("APPDATA").map(PathBuf::from), "terraform.d")
    } else {
        ("HOME", env::home_dir(), ".terraform.d")
    };
    parent.filter(|parent| parent.is_absolute()).map(|parent| parent.join(name)).ok_or_else(|| {
        io::Error::other(format!("cannot find your plugin folder: set {variable} to an absolute path"))
    })
}

/// OpenTofu reads its XDG folder only for as long as the shared one does not exist.
fn hidden_settings_warning(cli_folder: &Path) -> Option<String> {
    let xdg_folder = Path::new(&env::var_os("XDG_CONFIG_HOME")?).join("opentofu");
    (xdg_folder.is_dir() && !cli_folder.exists()).then(|| {
        format!(
            "\n\nOpenTofu now looks for credentials.tfrc.json and *.tfrc files in {}.\n\
             If you have any in {}, move them there.",
            cli_folder.display(),
            xdg_folder.display(),
        )
    })
}

fn install(executable: &Path, plugins: &Path) -> io::Result<PathBuf> {
    let mut folder = plugins.to_path_buf();
    folder.extend(ADDRESS.split('/').chain([VERSION, &go_platform(OS, ARCH)]));
    let name = format!("{}_v{VERSION}{EXE_SUFFIX}", env!("CARGO_PKG_NAME"));
    let destination = folder.join(name);

    let copy = || {
        // Windows cannot replace a running executable, and there would be nothing to change.
        if destination.exists() && destination.canonicalize()? == executable.canonicalize()? {
            return Ok(());
        }
        fs::create_dir_all(plugins)?;
        // Lock files hash all of `folder`, so an interrupted copy must not be left in there.
        let temp_file = NamedTempFile::new_in(plugins)?.into_temp_path();
        fs::copy(executable, &temp_file)?;
        fs::create_dir_all(&folder)?;
        temp_file.persist(&destination).map_err(io::Error::from)
    };
    copy().map_err(|error| {
        let advice = "Check that you can write there and that no Terraform run is using it, then try again.";
        io::Error::new(error.kind(), format!("cannot install {}: {error}. {advice}", destination.display()))
    })?;
    Ok(destination)
}

/// The CLIs name platforms as Go does.
fn go_platform(os: &str, arch: &str) -> String {
    let os = if os == "macos" { "darwin" } else { os };
    let arch = match arch {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        "loongarch64" => "loong64",
        "powerpc64" if cfg!(target_endian = "little") => "ppc64le",
        "powerpc64" => "ppc64",
        same => same,
    };
    format!("{os}_{arch}")
}

fn instructions(installed: &Path) -> String {
    format!(
        r#"Installed {installed}

Add this to your configuration, then run `terraform init` or `tofu init`:

terraform {{
  required_providers {{
    hardened = {{
      source  = "{ADDRESS}"
      version = "{VERSION}"
    }}
  }}
}}

A lock file pins one build. After you install another, delete this provider's block from
.terraform.lock.hcl and run `init` again.
If your CLI settings have a provider_installation block, it needs a filesystem_mirror for
the plugins folder above."#,
        installed = installed.display(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A scratch folder, an executable in it, and the place to install that.
    fn setup() -> (tempfile::TempDir, PathBuf, PathBuf) {
        let home = tempfile::tempdir().unwrap();
        let (executable, plugins) = (home.path().join("built"), home.path().join("plugins"));
        fs::write(&executable, "first build").unwrap();
        (home, executable, plugins)
    }

    #[test]
    fn a_new_build_replaces_the_old_one_and_leaves_nothing_else() {
        let (_home, executable, plugins) = setup();
        install(&executable, &plugins).unwrap();
        fs::write(&executable, "second build").unwrap();

        let installed = install(&executable, &plugins).unwrap();

        assert!(installed.starts_with(plugins.join(ADDRESS).join(VERSION)));
        assert_eq!(fs::read_to_string(&installed).unwrap(), "second build");
        assert_eq!(fs::read_dir(installed.parent().unwrap()).unwrap().count(), 1);
        assert_eq!(fs::read_dir(&plugins).unwrap().count(), 1);
    }

    #[test]
    fn the_installed_copy_can_install_itself() {
        let (_home, executable, plugins) = setup();
        let installed = install(&executable, &plugins).unwrap();

        assert_eq!(install(&installed, &plugins).unwrap(), installed);
        assert_eq!(fs::read_to_string(&installed).unwrap(), "first build");
    }

    #[test]
    fn a_failure_names_the_place_and_the_next_step() {
        let (_home, executable, plugins) = setup();
        fs::write(&plugins, "not a folder").unwrap();

        let message = install(&executable, &plugins).unwrap_err().to_string();

        assert!(message.contains(plugins.to_str().unwrap()), "{message}");
        assert!(message.contains("Check that you can write there"), "{message}");
    }

    #[test]
    fn platforms_have_their_go_names() {
        assert_eq!(go_platform("linux", "x86_64"), "linux_amd64");
        assert_eq!(go_platform("macos", "aarch64"), "darwin_arm64");
        assert_eq!(go_platform("windows", "x86"), "windows_386");
    }
}
