"""All use of SCons' internals."""
