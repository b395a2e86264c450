"""Every change of a submission's state.

    building -> submitting -> in_review -> approved -> rolling_out <-> paused -> live
        |           |             |
        +-----------+-> failed    +-> rejected, withdrawn
                        needs_person

`steps` holds the changes that we make. `readings` holds those that a store makes, and is the only
way into in_review and the states after it. `record` is how either is written down.
"""
