# Sourced from the checkout's root: makes .venv if need be, and installs the package with the extras in $EXTRAS.
[ -x .venv/bin/python ] || python3 -m venv .venv
.venv/bin/python -m pip install --quiet --editable ".[$EXTRAS]"
. .venv/bin/activate
