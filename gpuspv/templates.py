"""Where the templates lie: inside the package once it is installed, and beside it in a checkout."""

import os

_PACKAGE = os.path.dirname(os.path.realpath(__file__))

DIRECTORY = os.path.join(_PACKAGE, "templates")
if not os.path.isdir(DIRECTORY):
    DIRECTORY = os.path.join(os.path.dirname(_PACKAGE), "templates")
