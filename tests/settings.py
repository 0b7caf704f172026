"""The real settings, on a home that is thrown away, with no key from the developer's shell."""

import atexit
import os
import shutil
import tempfile

os.environ["EVALSITE_HOME"] = tempfile.mkdtemp(prefix="evalsite-tests-")
atexit.register(shutil.rmtree, os.environ["EVALSITE_HOME"], ignore_errors=True)
# Tests work in their own process. Those that need Redis ask for it.
if redis_url := os.environ.pop("REDIS_URL", ""):
    os.environ["TEST_REDIS_URL"] = redis_url
# Only the throwaway PostgreSQL of scripts/cluster.py, never one that the shell names.
if "EVALSITE_CLUSTER_FOLDER" not in os.environ:
    os.environ["DATABASE_URL"] = ""
os.environ.update(REDIS_URL="", EVALSITE_S3_BUCKET="", EVALSITE_URL="")

from evalsite.settings import *  # noqa: E402, F403
from evalsite.settings import DATABASES, HOME  # noqa: E402

for name in [name for name in os.environ if name.endswith(("_API_KEY", "_BASE_URL", "_PROJECT_ID"))]:
    del os.environ[name]

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as in use: workers write to it from other threads.
    DATABASES["default"]["TEST"] = {"NAME": HOME / "tests.sqlite3"}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
