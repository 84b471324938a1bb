"""For maintainers: writes constraints.txt, by resolving all of Airflow as its own release process did."""

from datetime import datetime, timedelta

from mwaa_lab import image, tools

# The moment in the header of Airflow's constraints.
CONSTRAINED_AT = datetime.fromisoformat("2026-08-12T08:36:00Z")
# Airflow takes other people's releases only once they are this old.
COOLDOWN = timedelta(days=4)
HEADER = "# Written by `python -m mwaa_lab.image` from constraints.in.\n"


def resolve(moment: datetime, *options: str) -> str:
    return tools.run(
        [
            *("uv", "pip", "compile", image.CONSTRAINTS.with_suffix(".in"), "--no-annotate", "--no-header"),
            *("--python", image.python(), "--python-platform", image.PLATFORM),
            *("--exclude-newer", moment.isoformat(), *options),
        ],
        "resolve Airflow's constraints",
    )


if __name__ == "__main__":
    names = [pin.partition("==")[0] for pin in resolve(CONSTRAINED_AT).split()]
    exempt = [
        f"--exclude-newer-package={name}={CONSTRAINED_AT.isoformat()}"
        for name in names
        if name.startswith("apache-airflow")
    ]
    image.CONSTRAINTS.write_text(HEADER + resolve(CONSTRAINED_AT - COOLDOWN, *exempt))
