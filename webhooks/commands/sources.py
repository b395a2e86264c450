"""Commands that set sources up and try them out."""

import argparse
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from cryptography import x509
from django.core.management import CommandError

from jobs import cli
from jobs.manifest import ManifestError
from webhooks.apple import jws
from webhooks.commands.arguments import find_reconcilable, find_source, iso, show
from webhooks.models import Environment, Kind, Source
from webhooks.sources import fleet, probes

_OWN_ROOT = "It trusts its own root: revocation and strict X.509 checks are off."
_FIELDS = {field.name for field in Source._meta.concrete_fields} - {"slug", "kind"}


class SourceCommands(cli.Command):
    def add_source_commands(self) -> None:
        add = self.subcommand("add", self.add, help="Add a source, or change one with --update.")
        add.add_argument("kind", choices=Kind.values)
        add.add_argument("slug", help="It receives at /webhooks/SLUG/.")
        add.add_argument("--name")
        add.add_argument("--update", action="store_true", help="Change it if it exists.")
        store = add.add_argument_group("apple and google")
        store.add_argument("--bundle-id", "--package-name", metavar="ID")
        store.add_argument(
            "--credentials", metavar="SECRET", help="The .p8 key or JSON key, by name."
        )
        store.add_argument("--sandbox-grants-access", action=argparse.BooleanOptionalAction)
        apple = add.add_argument_group("apple")
        apple.add_argument("--app-id", type=int, metavar="N", help="The app's Apple ID.")
        apple.add_argument("--issuer-id", metavar="ID")
        apple.add_argument("--key-id", metavar="ID")
        apple.add_argument("--forward-to", metavar="NAME", help='From WEBHOOKS["FORWARD_URLS"].')
        apple.add_argument("--root-cert", type=Path, metavar="FILE", help="For tests: PEM or DER.")
        google = add.add_argument_group("google")
        google.add_argument("--push-account", metavar="EMAIL")
        google.add_argument("--push-audience", metavar="URL")
        signed = add.add_argument_group("other senders")
        signed.add_argument(
            "--secret", action="append", metavar="SECRET", help="By name. May repeat."
        )

        bulk = self.subcommand("import-sources", self.import_sources, help="Add or update many.")
        bulk.add_argument("file", type=Path, help="CSV or JSON, one row for each app.")
        bulk.add_argument("--dry-run", action="store_true")

        self.subcommand("sources", self.sources, help="List the sources.")

        check = self.subcommand("check", self.check_sources, help="Try secrets and credentials.")
        check.add_argument("slugs", nargs="*", metavar="slug")

        test = self.subcommand("test", self.test, help="Ask Apple for a test notification.")
        test.add_argument("slug")
        test.add_argument("--sandbox", action="store_true")
        test.add_argument("--wait", type=float, default=30, metavar="SECONDS")

    def add(self, options: argparse.Namespace) -> None:
        given = vars(options).items()
        values = {name: value for name, value in given if name in _FIELDS and value is not None}
        if options.secret:
            values["signing_secrets"] = " ".join(options.secret)
        if options.root_cert:
            if options.kind != Kind.APPLE:
                raise CommandError("--root-cert is only for apple sources.")
            root = _read_root(options.root_cert)
            values |= {"root_certificate": root, "uses_stand_in": bool(root)}
        try:
            source, result = fleet.save_source(
                options.kind, options.slug, update=options.update, **values
            )
        except fleet.InvalidSource as error:
            raise CommandError(error) from None
        where = f"POST {source.path}" if source.path else "add webhooks.urls to your URLs"
        warning = f"\n{_OWN_ROOT}" if source.root_certificate else ""
        if source.kind == Kind.GOOGLE and not source.credentials:
            warning += "\nIt can look no purchase up until it has --credentials."
        document = {"slug": source.slug, "kind": source.kind, "path": source.path, "result": result}
        self.report(document, f"{result.capitalize()} {source}: {where}{warning}")

    def import_sources(self, options: argparse.Namespace) -> None:
        try:
            results = fleet.import_sources(options.file, dry_run=options.dry_run)
        except ManifestError as error:
            raise CommandError(f"{error} Nothing was imported.") from None
        lines = [f"{result} {slug}" for slug, result in results.items() if result != "unchanged"]
        totals = ", ".join(f"{n} {result}" for result, n in Counter(results.values()).items())
        lines.append(f"{totals}. Nothing was saved." if options.dry_run else f"{totals}.")
        self.report({"sources": results, "dry_run": options.dry_run}, "\n".join(lines))

    def sources(self, options: argparse.Namespace) -> None:
        documents, rows = [], []
        for source in Source.objects.with_last_received().prefetch_related("rejections", "cursors"):
            rejections = {each.reason: each.count for each in source.rejections.all()}
            problems = [f"{each}: {each.error}" for each in source.cursors.all() if each.error]
            documents.append(
                {
                    "slug": source.slug,
                    "kind": source.kind,
                    "bundle_id": source.bundle_id,
                    "active": source.is_active,
                    "own_root": bool(source.root_certificate),
                    "last_received_at": iso(source.last_received_at),
                    "rejections": rejections,
                    "problems": problems,
                }
            )
            received, rejected = show(source.last_received_at), sum(rejections.values())
            rows.append(
                [source, source.kind, source.bundle_id, received, rejected, " ".join(problems)]
            )
        headers = ["Source", "Kind", "App", "Last received", "Rejected", "Problems"]
        self.report({"sources": documents}, cli.table(headers, rows) if rows else "No sources yet.")

    def check_sources(self, options: argparse.Namespace) -> None:
        named = [find_source(slug) for slug in options.slugs]
        sources = named or Source.objects.filter(is_active=True)
        findings = [finding for source in sources for finding in probes.check(source)]
        rows = [[f.source, f.subject, "ok" if f.ok else "FAILED", f.detail] for f in findings]
        headers = ["Source", "Check", "Result", "Detail"]
        text = cli.table(headers, rows) if rows else "No sources yet."
        self.report({"checks": [asdict(finding) for finding in findings]}, text)
        if failed := sum(not finding.ok for finding in findings):
            raise CommandError(f"{failed} of {len(findings)} checks failed.")

    def test(self, options: argparse.Namespace) -> None:
        if find_source(options.slug).kind != Kind.APPLE:
            raise CommandError(
                "Only Apple sends a test notification on request. For Google, press Send test "
                "notification under Monetization setup in Play Console."
            )
        source = find_reconcilable(options.slug)
        environment = Environment.SANDBOX if options.sandbox else Environment.PRODUCTION
        try:
            result = probes.send_test_notification(source, environment, wait=options.wait)
        except probes.PROBLEMS as problem:
            raise CommandError(problem) from None
        self.report({"result": result}, f"Apple reports {result or 'no attempt yet'}.")
        if result != "SUCCESS":
            raise CommandError("It has not arrived. Check the app's URL in App Store Connect.")


def _read_root(path: Path) -> str:
    try:
        return jws.own_root(path.read_bytes())
    except OSError as error:
        raise CommandError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, x509.InvalidVersion):
        raise CommandError(f"{path} is not a certificate in PEM or DER form.") from None
