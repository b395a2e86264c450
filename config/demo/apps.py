from django.apps import AppConfig


class DemoConfig(AppConfig):
    name = __package__
    label = "waybill_demo"
