"""Settings come from the environment, and from a `.env` file in the current folder."""

from pathlib import Path
from typing import Any

import environ
from platformdirs import user_data_path

from evalsite.home import prepare_home

env = environ.Env()
if Path(".env").is_file():
    env.read_env(".env", parse_comments=True)

HOME = Path(env.str("EVALSITE_HOME", "") or user_data_path("evalsite")).expanduser().absolute()
SECRET_KEY = prepare_home(HOME)
REDIS_URL = env.str("REDIS_URL", "")

# A wheel keeps templates, static files and fixtures inside the package. A checkout has them at its top.
_package = Path(__file__).parent
ASSETS = _package / "assets" if (_package / "assets").is_dir() else _package.parent
FIXTURES = ASSETS / "fixtures"

INSTALLED_APPS = [
    "unfold",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "evalsite",
    "tasks_app",
    "runs",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
ROOT_URLCONF = "evalsite.urls"
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

_sqlite: dict[str, Any] = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": HOME / "evalsite.sqlite3",
    "OPTIONS": {
        # Taking the write lock at BEGIN lets writers queue; taking it later makes them fail.
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
    },
}
DATABASES = {"default": env.db_url() if env.str("DATABASE_URL", "") else _sqlite}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
STORAGES: dict[str, Any] = {
    "default": {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        "OPTIONS": {"allow_overwrite": True},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
MEDIA_ROOT = HOME

USE_I18N = False
TIME_ZONE = "UTC"
