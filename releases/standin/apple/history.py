"""What an app has been through before a release of NEXT begins."""

from releases.standin.apple.records import IosApp

LIVE, REJECTED, NEXT = "1.7.3", "1.7.4", "1.7.5"


def write(app: IosApp, name: str) -> None:
    app.add("apps", None, bundleId=app.bundle_id, name=name, primaryLocale="en-US")
    if "first_version" in app.faults:
        app.add_version("1.0")
        return
    live = app.add_version(LIVE, "READY_FOR_DISTRIBUTION")
    text = live.children("appStoreVersionLocalizations")[0]
    text.attributes |= {"description": f"The {name} app.", "keywords": "food,order"}
    if "already_in_review_other_build" in app.faults:
        app.add_version(NEXT)
        app.submit_by_hand("9000")
    elif "rejected_stays_open" in app.faults:
        app.add_version(REJECTED)
        app.submit_by_hand("9000")
        app.reject()
    elif "leftover_draft" in app.faults:
        drafts = [app.add_draft() for _ in range(5)]
        app.add_item(drafts[-1], app.add_version(NEXT))
