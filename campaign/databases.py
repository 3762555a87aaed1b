"""Real PostgreSQL and MySQL servers, set up for change capture and prepared transactions."""

import os
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from campaign.servers import PASSWORD, Process, free_port, program, serving


@dataclass
class Database:
    is_postgres: bool
    port: int
    name: str
    process: Process | None = None

    @property
    def url(self) -> str:
        return f"jdbc:{'postgresql' if self.is_postgres else 'mysql'}://127.0.0.1:{self.port}/{self.name}"

    def options(self) -> str:
        """Those of a block that logs in."""
        return f'url = "{self.url}", user = erne, password = "{PASSWORD}"'

    def path(self, table: str) -> str:
        return f"{self.name}.public.{table}" if self.is_postgres else f"{self.name}.{table}"

    def capture(self, *tables: str, options: str = "") -> str:
        """A source of these tables' changes."""
        plugin = f"Postgres-CDC {{ slot.name = {self.name}" if self.is_postgres else "MySQL-CDC {"
        names = ", ".join(f'"{self.path(table)}"' for table in tables)
        return f"{plugin}\n{self.options()}, table-names = [{names}]\n{options} }}"

    def client(self) -> list[str]:
        """A command that runs the SQL of its input, and prints rows with tabs."""
        if self.is_postgres:
            url = f"postgresql://erne:{PASSWORD}@127.0.0.1:{self.port}/{self.name}"
            return [program("psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", "-F", "\t", "-P", "null=NULL", url]
        login = ["--no-defaults", "-h127.0.0.1", f"-P{self.port}", "-uerne", f"-p{PASSWORD}"]
        return [program("mysql"), *login, "--default-character-set=utf8mb4", "-BN", self.name]

    def sql(self, statements: str) -> list[str]:
        done = subprocess.run(self.client(), input=statements, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return done.stdout.splitlines()

    def create(self, table: str, columns: str) -> None:
        """A table whose changes can be captured."""
        identity = f"ALTER TABLE {table} REPLICA IDENTITY FULL" if self.is_postgres else ""
        self.sql(f"CREATE TABLE {table} ({columns}); {identity}")

    def numbers(self, count: int) -> str:
        """A table of n from 1 on."""
        if self.is_postgres:
            return f"generate_series(1, {count}) AS numbers(n)"
        more = f"SELECT n + 1 FROM up WHERE n < {count}"
        return f"(WITH RECURSIVE up(n) AS (SELECT CAST(1 AS SIGNED) UNION ALL {more}) SELECT n FROM up) AS numbers"

    def answers(self) -> bool:
        return subprocess.run(self.client(), input=b"SELECT 1", capture_output=True, check=False).returncode == 0

    def new_database(self) -> "Database":
        made = replace(self, name=f"db_{uuid.uuid4().hex[:12]}")
        self.sql(f"CREATE DATABASE {made.name}")
        return made


@contextmanager
def postgres(port: int = 0, settings: str = "wal_level=logical max_prepared_transactions=50") -> Iterator[Database]:
    database = Database(True, port or free_port(), "postgres")
    with tempfile.TemporaryDirectory(prefix="erne-postgres-") as home:
        # PostgreSQL refuses to run as root.
        account: dict[str, Any] = {"user": "nobody"} if os.geteuid() == 0 else {}
        if account:
            shutil.chown(home, "nobody")
        Path(home, "password").write_text(PASSWORD)
        initdb = [program("initdb"), "-D", "data", "-U", "erne", "--pwfile=password", "-A", "scram-sha-256", "-N"]
        subprocess.run(
            [*initdb, "-E", "UTF8", "--no-locale"], cwd=home, stdout=subprocess.DEVNULL, check=True, **account
        )
        command = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(database.port), "-k", "", "-F"]
        command += [f"--{setting}" for setting in f"max_replication_slots=50 TimeZone=UTC {settings}".split()]
        with serving(command, Path(home, "log"), database.answers, cwd=home, **account) as database.process:
            yield database


@contextmanager
def mysql(port: int = 0) -> Iterator[Database]:
    database = Database(False, port or free_port(), "mysql")
    with tempfile.TemporaryDirectory(prefix="erne-mysql-") as home:
        command = [program("mysqld"), "--no-defaults", f"--datadir={home}/data", "--mysqlx=OFF"]
        command += ["--user=root"] if os.geteuid() == 0 else []
        subprocess.run([*command, "--initialize-insecure"], capture_output=True, check=True)
        Path(home, "start.sql").write_text(
            f"SET sql_log_bin = 0;\nCREATE USER IF NOT EXISTS erne IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO erne WITH GRANT OPTION;\nALTER USER root@localhost ACCOUNT LOCK;\n"
        )
        command += ["--bind-address=127.0.0.1", f"--port={database.port}", f"--socket={home}/socket"]
        command += [f"--init-file={home}/start.sql", "--default-time-zone=+00:00", "--performance-schema=OFF"]
        # A killed process loses nothing that it has written, so nothing needs to reach the disk.
        command += ["--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2", "--innodb-flush-method=nosync"]
        command += ["--cte-max-recursion-depth=100000000"]
        with serving(command, Path(home, "log"), database.answers) as database.process:
            yield database
