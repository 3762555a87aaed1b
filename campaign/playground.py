"""Runs the servers that the examples in examples/systems need, until it is interrupted."""

import signal
import sys
from contextlib import suppress
from dataclasses import replace

from campaign import broker, databases
from campaign.servers import PASSWORD

ORDERS = "id int PRIMARY KEY, customer varchar(40), total decimal(8, 2)"


def shop(server: databases.Database) -> databases.Database:
    """The database `shop`, with a few orders."""
    server.sql("CREATE DATABASE shop")
    made = replace(server, name="shop")
    made.create("orders", ORDERS)
    made.sql("INSERT INTO orders VALUES (1, 'Ada', 12.50), (2, 'Chen', 1400.00), (3, 'Eve', 7.25)")
    return made


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        databases.postgres(5432) as postgres,
        databases.mysql(3306) as mysql,
        broker.kafka(9092) as kafka,
        suppress(KeyboardInterrupt),
    ):
        one, other = shop(postgres), shop(mysql)
        kafka.new_topic(3, "orders")
        print(f"Kafka is at {kafka.servers}. Run the examples with -i PASSWORD={PASSWORD}, and write SQL with:")
        print(*(" ".join(f"'{word}'" for word in made.client()) for made in (one, other)), sep="\n")
        sys.stdout.flush()
        signal.pause()


if __name__ == "__main__":
    main()
