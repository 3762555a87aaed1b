package org.erne.flinksql;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.table.catalog.CatalogManager;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.GenericInMemoryCatalog;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.operations.Operation;
import org.apache.flink.table.operations.ddl.CreateCatalogOperation;
import org.apache.flink.table.operations.ddl.CreateTableOperation;

/** Compiles a script's plan in a table environment of its own, and changes no catalog that outlives that. */
final class Planner {
  private static final Pattern HARMLESS =
      Pattern.compile("(?is)(USE|LOAD|UNLOAD|ADD|REMOVE|(CREATE|DROP)\\s+(TEMPORARY|CATALOG))\\b.*");
  private static final Pattern DEFINES = Pattern.compile("(?is)(CREATE|DROP|ALTER)\\b.*");
  private static final Pattern CAN_BE_TEMPORARY = Pattern.compile("(?is)CREATE\\s+(TABLE|VIEW|FUNCTION)\\b.*");

  private final Script script;
  private final CatalogManager catalogs;
  private final Map<String, String> catalogTypes = new LinkedHashMap<>();
  private final List<ObjectIdentifier> created = new ArrayList<>();

  private Planner(Order order) {
    script = new Script(order);
    catalogs = script.tables.getCatalogManager();
  }

  /** A line with the job's mode, and then the plan. */
  static String plan(Order order) throws Refusal {
    String mode = order.configuration.getString("execution.runtime-mode", "STREAMING").toUpperCase(Locale.ROOT);
    order.configuration.setString("table.plan.compile.catalog-objects", "ALL");
    order.configuration.setString("table.optimizer.multiple-input-enabled", "false");
    order.configuration.setString("table.optimizer.adaptive-broadcast-join.strategy", "none");
    order.configuration.setString("table.optimizer.skewed-join-optimization.strategy", "none");
    try {
      return mode + "\n" + new Planner(order).compile();
    } catch (Refusal refusal) {
      if (!mode.equals("BATCH")) throw refusal;
      // Flink 1.20 compiles no batch plan. A streaming one has the same tables.
      order.configuration.setString("execution.runtime-mode", "STREAMING");
      return mode + "\n" + new Planner(order).compile();
    }
  }

  private String compile() throws Refusal {
    var job = script.read(this::define);
    String plan;
    try {
      plan = job.compilePlan().asJsonString();
    } catch (RuntimeException failure) {
      throw new Refusal("job", Refusal.reasonOf(failure));
    }
    Map<String, String> temporary = new LinkedHashMap<>();
    for (ObjectIdentifier name : created) {
      catalogs.getTable(name).filter(table -> table.isTemporary()).ifPresent(table -> {
        String columns =
            table.getResolvedSchema()
                .getColumns()
                .stream()
                .filter(Column::isPhysical)
                .map(column -> texts(Map.of("name", column.getName(), "dataType", column.getDataType().toString())))
                .collect(Collectors.joining(",", "[", "]"));
        String resolved = object(
            Map.of("options", texts(table.getTable().getOptions()), "schema", object(Map.of("columns", columns))));
        temporary.put(name.asSerializableString(),
            object(Map.of("identifier", text(name.asSerializableString()), "resolvedTable", resolved)));
      });
    }
    return "{\"temporaryTables\":" + object(temporary) + ",\"catalogTypes\":" + texts(catalogTypes) + ","
        + plan.substring(plan.indexOf('{') + 1);
  }

  private void define(String statement, Operation operation) {
    if (operation instanceof CreateCatalogOperation) {
      CreateCatalogOperation catalog = (CreateCatalogOperation) operation;
      catalogTypes.put(catalog.getCatalogName(), catalog.getProperties().getOrDefault("type", ""));
    }
    if (operation instanceof CreateTableOperation) created.add(((CreateTableOperation) operation).getTableIdentifier());
    Object target = targetOf(operation);
    String catalog =
        target instanceof ObjectIdentifier ? ((ObjectIdentifier) target).getCatalogName() : String.valueOf(target);
    boolean isInMemory =
        catalogs.getCatalog(catalog).filter(own -> own.getClass() == GenericInMemoryCatalog.class).isPresent();
    if (HARMLESS.matcher(statement).matches() || (isInMemory && DEFINES.matcher(statement).matches())) {
      script.tables.executeSql(statement);
    } else if (CAN_BE_TEMPORARY.matcher(statement).matches() && target instanceof ObjectIdentifier
        && catalogs.getTable((ObjectIdentifier) target).isEmpty()) {
      script.tables.executeSql("CREATE TEMPORARY" + statement.substring("CREATE".length()));
    }
  }

  /** What a definition is of, or its catalog. Flink's operations have no interface for that. */
  private static Object targetOf(Operation operation) {
    for (String getter : List.of("getTableIdentifier", "getViewIdentifier", "getFunctionIdentifier",
             "getModelIdentifier", "getCatalogName")) {
      try {
        return operation.getClass().getMethod(getter).invoke(operation);
      } catch (ReflectiveOperationException other) {
        continue;
      }
    }
    return null;
  }

  private static String text(String value) {
    return value.chars().mapToObj(unit -> String.format("\\u%04x", unit)).collect(Collectors.joining("", "\"", "\""));
  }

  private static String texts(Map<String, String> members) {
    return object(
        members.entrySet().stream().collect(Collectors.toMap(Map.Entry::getKey, member -> text(member.getValue()))));
  }

  /** The values are JSON already. */
  private static String object(Map<String, String> members) {
    return members.entrySet()
        .stream()
        .map(member -> text(member.getKey()) + ":" + member.getValue())
        .collect(Collectors.joining(",", "{", "}"));
  }
}
