package org.erne.flinksql;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** What Erne has made of a script: its statements, and its properties over those of the user's Flink. */
final class Order {
  private static final String TRANSPORT = "openlineage.transport.";

  final List<String> statements = new ArrayList<>();
  final Configuration configuration = new Configuration();

  Order(Path file) throws IOException {
    configuration.addAll(
        Configuration.fromMap(StreamExecutionEnvironment.getExecutionEnvironment().getConfiguration().toMap()));
    Map<String, String> fallbacks = new HashMap<>();
    for (Iterator<String> words = Arrays.asList(Files.readString(file).split("\0", -1)).iterator(); words.hasNext();) {
      String kind = words.next();
      if (kind.equals("statement")) statements.add(words.next());
      if (!kind.equals("set") && !kind.equals("fallback")) continue;
      String name = words.next();
      String value = words.next();
      if (kind.equals("set")) configuration.setString(name, value);
      if (kind.equals("fallback")) fallbacks.put(name, value);
    }
    // A token is for one server, and must not go to another.
    if (configuration.containsKey(TRANSPORT + "url") || configuration.containsKey(TRANSPORT + "type"))
      fallbacks.keySet().removeIf(name -> name.startsWith(TRANSPORT + "auth.") || name.equals(TRANSPORT + "endpoint"));
    fallbacks.keySet().removeIf(configuration::containsKey);
    fallbacks.forEach(configuration::setString);
  }
}
