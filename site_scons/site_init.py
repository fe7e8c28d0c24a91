"""Makes `tools=["gpuspv"]` work from a checkout: `scons --site-dir=CHECKOUT/site_scons`."""


def _use_gpuspv_checkout():
    import sys
    from importlib.util import module_from_spec, spec_from_file_location
    from pathlib import Path

    import SCons.Tool

    site = Path(__file__).resolve().parent
    if not (site.parent / "gpuspv").is_dir():
        return  # This folder was copied into a project, which uses the installed tool.
    # By location, since the checkout on sys.path would also bring `tests` and `scripts`.
    spec = spec_from_file_location("gpuspv", site.parent / "gpuspv" / "__init__.py")
    sys.modules["gpuspv"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["gpuspv"])
    # From a toolpath, SCons would file the tool under `gpuspv` and so hide the package.
    SCons.Tool.__path__.insert(0, str(site / "tools"))


_use_gpuspv_checkout()
