package org.erne.host;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;

/** The lists of the C interface. */
public final class Lists {
  private Lists() {}

  public static byte[] join(Collection<byte[]> items) {
    ByteBuffer list =
        ByteBuffer.allocate(Math.toIntExact(items.stream().mapToLong(item -> Integer.BYTES + item.length).sum()));
    for (byte[] item : items) list.putInt(item.length).put(item);
    return list.array();
  }

  public static List<byte[]> split(byte[] list) {
    List<byte[]> items = new ArrayList<>();
    for (ByteBuffer rest = ByteBuffer.wrap(list); rest.hasRemaining();) {
      byte[] item = new byte[rest.getInt()];
      rest.get(item);
      items.add(item);
    }
    return items;
  }

  public static List<String> texts(byte[] list) {
    return split(list).stream().map(Lists::text).collect(Collectors.toList());
  }

  static String text(byte[] item) {
    return new String(item, StandardCharsets.UTF_8);
  }
}
