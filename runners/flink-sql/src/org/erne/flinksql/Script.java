package org.erne.flinksql;

import java.util.function.BiConsumer;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.StatementSet;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.internal.TableEnvironmentInternal;
import org.apache.flink.table.operations.ModifyOperation;
import org.apache.flink.table.operations.Operation;
import org.apache.flink.table.operations.QueryOperation;

/** Goes through the statements of an order, and gathers those that write as one job. */
final class Script {
  final TableEnvironmentInternal tables;
  private final Order order;

  Script(Order order) {
    this.order = order;
    tables = (TableEnvironmentInternal) TableEnvironment.create(
        EnvironmentSettings.newInstance().withConfiguration(order.configuration).build());
  }

  /** `definer` gets all other statements. */
  StatementSet read(BiConsumer<String, Operation> definer) throws Refusal {
    StatementSet job = tables.createStatementSet();
    boolean writes = false;
    for (int number = 0; number < order.statements.size(); number++) {
      String statement = order.statements.get(number);
      try {
        Operation operation = tables.getParser().parse(statement).get(0);
        if (operation instanceof QueryOperation)
          throw new Refusal(number, "a query needs an INSERT INTO before it, since nobody would get its rows");
        writes |= operation instanceof ModifyOperation;
        if (operation instanceof ModifyOperation) {
          job.addInsertSql(statement);
        } else {
          definer.accept(statement, operation);
        }
      } catch (RuntimeException failure) {
        throw new Refusal(number, Refusal.reasonOf(failure));
      }
    }
    if (!writes) throw new Refusal("job", "the SQL has no INSERT, so it is no job");
    return job;
  }
}
