package org.erne.flinksql;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.table.api.StatementSet;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.api.ValidationException;

/** `flink run erne-flink-sql.jar plan|submit ORDER ANSWER`, for src/foreign/flink_client.cpp. */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) throws IOException {
    Order order = new Order(Path.of(arguments[1]));
    Path answer = Path.of(arguments[2]);
    try {
      Files.writeString(answer, arguments[0].equals("plan") ? Planner.plan(order) : submit(order));
    } catch (Refusal | RuntimeException failure) {
      Files.writeString(
          answer, failure instanceof Refusal ? failure.getMessage() : "because " + Refusal.reasonOf(failure));
      // Flink would log the cause, and that may quote a password.
      throw new IllegalStateException("Erne has been told why");
    }
  }

  private static String submit(Order order) throws Refusal {
    Script script = new Script(order);
    StatementSet job = script.read((statement, operation) -> script.tables.executeSql(statement));
    try {
      job.execute();
    } catch (ValidationException | TableException failure) {
      if (String.valueOf(failure.getMessage()).startsWith("Failed to execute sql")) throw failure;
      throw new Refusal("job", Refusal.reasonOf(failure));
    }
    return "";
  }
}
