"""Ships a fleet of apps to the App Store and Google Play, and believes only what they say.

`starting` and `steering` are what a person can ask for, `handlers` does the work, `stores` talks
to the stores, and `lifecycle` holds every change of state.
"""
