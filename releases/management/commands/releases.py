from releases.cli.preparing import Preparing
from releases.cli.shipping import Shipping
from releases.cli.steering import Steering


class Command(Shipping, Steering, Preparing):
    help = "Take apps to review in the App Store and Google Play, and follow them there."

    def add_subcommands(self) -> None:
        self.add_shipping()
        self.add_steering()
        self.add_preparing()
