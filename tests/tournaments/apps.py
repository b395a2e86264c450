from django.apps import AppConfig


class HostConfig(AppConfig):
    name = "tests.tournaments"
    label = "tournaments_host"
