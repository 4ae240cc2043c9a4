"""Let Nix evaluate and build in a sandbox: offline, with no daemon, in a store of its own."""

from ledger.runner.harness.sandbox import Sandbox


def use_private_nix_store(box: Sandbox) -> None:
    """Afterwards plain `nix`, `nix-build` and `nix-instantiate` work in the sandbox."""
    box.offer("nix")
    box.offer("nix-build")
    box.offer("nix-instantiate")
    folder = box.root / "nix"
    registry = box.plant(folder / "registry.json", '{"version": 2, "flakes": []}')
    settings = {
        "store": "local",
        "substituters": "",
        "build-users-group": "",
        # Builds are confined with all else. Nix's own sandbox would need nested namespaces.
        "sandbox": "false",
        "flake-registry": registry,
        "experimental-features": "nix-command flakes",
    }
    box.env |= {
        "NIX_STORE_DIR": box.inside(folder / "store"),
        "NIX_STATE_DIR": box.inside(folder / "state"),
        "NIX_LOG_DIR": box.inside(folder / "log"),
        "NIX_CONF_DIR": box.inside(folder),
        "NIX_CONFIG": "".join(f"{name} = {value}\n" for name, value in settings.items()),
    }
