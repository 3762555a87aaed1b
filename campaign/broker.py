"""A real Apache Kafka broker in KRaft mode, with one port that is open and one for TLS and SASL."""

import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from campaign.servers import PASSWORD, Process, free_port, program, serving


@dataclass
class Kafka:
    servers: str
    secure_servers: str
    # It holds the broker's certificate as broker.pem, trust.jks and trust.p12.
    home: Path
    process: Process | None = None

    def settings(self) -> dict[str, Any]:
        return {"bootstrap.servers": self.servers, "log_level": 0, "reconnect.backoff.max.ms": 200}

    @cached_property
    def admin(self) -> Any:
        return AdminClient(self.settings())

    def answers(self) -> bool:
        try:
            topics = self.admin.list_topics(timeout=1).topics.values()
        except KafkaException:
            return False
        return all(partition.leader > 0 for topic in topics for partition in topic.partitions.values())

    def options(self, topic: str) -> str:
        return f'bootstrap.servers = "{self.servers}", topic = "{topic}"'

    def new_topic(self, partitions: int = 1, name: str = "") -> str:
        name = name or f"topic_{uuid.uuid4().hex[:12]}"
        self.admin.create_topics([NewTopic(name, partitions)])[name].result()
        while name not in self.admin.list_topics(timeout=60).topics or not self.answers():
            time.sleep(0.01)
        return name

    def add_partition(self, topic: str) -> None:
        count = len(self.admin.list_topics(topic).topics[topic].partitions) + 1
        self.admin.create_partitions([NewPartitions(topic, count)])[topic].result()
        while len(self.admin.list_topics(topic).topics[topic].partitions) < count:
            time.sleep(0.01)

    def group_offsets(self, group: str, topic: str, partitions: int) -> list[int]:
        with closing(Consumer(self.settings() | {"group.id": group})) as consumer:
            return [own.offset for own in consumer.committed([TopicPartition(topic, n) for n in range(partitions)])]

    def send(self, topic: str, values: Iterable[bytes | str | None], **options: Any) -> None:
        producer = Producer({**self.settings(), "enable.idempotence": True, "sticky.partitioning.linger.ms": 0})
        for number, value in enumerate(values):
            producer.produce(topic, value, **options)
            if number % 50_000 == 49_999:
                producer.flush()
        if producer.flush(120) > 0:
            raise RuntimeError("the broker did not take all records")

    def records(self, topic: str) -> list[Any]:
        """All that are committed."""
        own = {"group.id": "tests", "enable.partition.eof": True, "enable.auto.commit": False, "fetch.wait.max.ms": 10}
        consumer = Consumer({**self.settings(), **own})
        unfinished = set(consumer.list_topics(topic, timeout=60).topics[topic].partitions)
        consumer.assign([TopicPartition(topic, number, -2) for number in unfinished])
        found = []
        while unfinished:
            record = consumer.poll(60)
            if record is None:
                raise RuntimeError(f"{topic} does not end")
            if record.error():
                unfinished.discard(record.partition())
            else:
                found.append(record)
        consumer.close()
        return found


def make_certificates(home: str) -> None:
    def keytool(*arguments: str) -> None:
        command = [program("keytool"), *arguments, "-alias", "broker", "-storepass", PASSWORD]
        subprocess.run(command, cwd=home, capture_output=True, check=True)

    keytool("-genkeypair", "-keystore", "broker.p12", "-keyalg", "EC", "-dname", "CN=test", "-ext", "SAN=IP:127.0.0.1")
    keytool("-exportcert", "-keystore", "broker.p12", "-rfc", "-file", "broker.pem")
    for name, kind in {"trust.jks": "JKS", "trust.p12": "PKCS12"}.items():
        keytool("-importcert", "-noprompt", "-file", "broker.pem", "-keystore", name, "-storetype", kind)


@contextmanager
def kafka(port: int = 0) -> Iterator[Kafka]:
    plain, secure, controller = (f"127.0.0.1:{number}" for number in (port or free_port(), free_port(), free_port()))
    with tempfile.TemporaryDirectory(prefix="erne-kafka-") as home:
        make_certificates(home)
        login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_erne="{PASSWORD}";'
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{plain},SASL_SSL://{secure},CONTROLLER://{controller}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
            "ssl.keystore.location": f"{home}/broker.p12",
            "ssl.keystore.password": PASSWORD,
            "log.dirs": f"{home}/data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            # So that a broker that was killed can register again at once.
            "broker.session.timeout.ms": 3000,
            "broker.heartbeat.interval.ms": 300,
        }
        Path(home, "server.properties").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        jars = Path(program("java")).parents[1] / "kafka/*"
        java = [program("java"), "-Xmx1g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", str(jars)]
        formatting = ["format", "-t", "erneernEernEerneerneeA", "-c", "server.properties"]
        subprocess.run([*java, "kafka.tools.StorageTool", *formatting], cwd=home, capture_output=True, check=True)
        server = Kafka(plain, secure, Path(home))
        command = [*java, "kafka.Kafka", "server.properties"]
        with serving(command, Path(home, "log"), server.answers, cwd=home) as server.process:
            yield server
