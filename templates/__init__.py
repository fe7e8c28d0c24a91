"""The Jinja templates for generated C, installed as `gpuspv.templates`."""
