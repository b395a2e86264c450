from webhooks.commands.reconciling import ReconcilingCommands
from webhooks.commands.records import RecordCommands
from webhooks.commands.sources import SourceCommands


class Command(SourceCommands, RecordCommands, ReconcilingCommands):
    help = "Set up webhook sources, look at subscriptions and reconcile them with the stores."

    def add_subcommands(self) -> None:
        self.add_source_commands()
        self.add_record_commands()
        self.add_reconciling_commands()
