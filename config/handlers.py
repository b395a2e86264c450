"""Where the project joins its apps: App Store Connect's webhook makes `releases` read early."""

from django.apps import apps

import jobs

if apps.is_installed("webhooks") and apps.is_installed("releases"):
    import webhooks
    from releases.handlers.reconciling import read_soon

    @jobs.handler(name="waybill.read_release_early")
    def read_release_early(notification_id: int) -> str | jobs.NothingToDo:
        """The event only says where to look. What it claims is never taken as the state."""
        event = webhooks.event(notification_id)
        match event.payload:
            case {"data": {"relationships": {"instance": {"data": {"id": str(version_id)}}}}}:
                pass
            case _:
                version_id = ""
        count = read_soon(
            bundle_id=event.bundle_id, apple_app_id=str(event.app_id or ""), version_id=version_id
        )
        return f"Jobs started early: {count}." if count else jobs.NothingToDo("No release is open.")

    webhooks.subscribe(
        read_release_early,
        kind="app-store-connect",
        types=["appStoreVersionAppVersionStateUpdated", "buildUploadStateUpdated"],
    )
