"""MLflow stores absolute paths, and has no call that changes them. So after a move they are changed in its database."""

from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import sqlalchemy

COLUMNS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def follow_move(database: str, recorded: str, here: str, is_own_database: bool) -> None:
    """`recorded` and `here` are URIs of mlartifacts/. In a shared database, one that still exists is another's."""
    if recorded == here or not (recorded.startswith("file:") and recorded.endswith("/mlartifacts")):
        return
    if not is_own_database and Path(url2pathname(urlparse(recorded).path)).exists():
        return
    with sqlalchemy.create_engine(database).begin() as connection:
        for table, column in COLUMNS.items():
            statement = f"UPDATE {table} SET {column} = replace({column}, :recorded, :here)"
            connection.execute(sqlalchemy.text(statement), {"recorded": recorded, "here": here})
