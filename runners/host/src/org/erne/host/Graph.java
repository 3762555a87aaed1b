package org.erne.host;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What an engine is to run. Each node comes after those that it reads. */
public final class Graph {
  public static final class Node implements Serializable {
    private static final long serialVersionUID = 1;

    public final int index;
    /** source, operator, writer or committer. */
    public final String role;
    public final String id;
    public final String name;
    public final int parallelism;
    /** Of a source that may find more splits, or else 0. */
    public final long discoveryMillis;

    Node(int index, List<String> fields) {
      this.index = index;
      role = fields.get(0);
      id = fields.get(1);
      name = fields.get(2);
      parallelism = Integer.parseInt(fields.get(3));
      discoveryMillis = Long.parseLong(fields.get(4));
    }
  }

  public static final class Link {
    public final int index;
    public final int from;
    public final int to;
    /** forward, keyed or dealt. */
    public final String kind;

    Link(int index, List<String> fields) {
      this.index = index;
      from = Integer.parseInt(fields.get(0));
      to = Integer.parseInt(fields.get(1));
      kind = fields.get(2);
    }
  }

  public final String name;
  public final int keyGroups;
  public final List<Node> nodes = new ArrayList<>();
  public final List<Link> links = new ArrayList<>();
  /** Properties that hold whatever the cluster says, and those for where it says nothing. */
  public final Map<String, String> required;
  public final Map<String, String> usual;

  Graph(List<byte[]> parts) {
    name = Lists.text(parts.get(0));
    keyGroups = Integer.parseInt(Lists.text(parts.get(1)));
    for (byte[] node : Lists.split(parts.get(2))) nodes.add(new Node(nodes.size(), Lists.texts(node)));
    for (byte[] link : Lists.split(parts.get(3))) links.add(new Link(links.size(), Lists.texts(link)));
    required = properties(parts.get(4));
    usual = properties(parts.get(5));
  }

  private static Map<String, String> properties(byte[] list) {
    Map<String, String> all = new LinkedHashMap<>();
    for (byte[] entry : Lists.split(list)) all.put(Lists.texts(entry).get(0), Lists.texts(entry).get(1));
    return all;
  }
}
