import os
import shutil

import pytest


def program(name):
    """The path of a system program. Without it the test is skipped, except in CI, where it fails."""
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path
