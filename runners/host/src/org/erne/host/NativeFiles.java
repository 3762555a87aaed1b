package org.erne.host;

import com.sun.jna.Library;
import com.sun.jna.NativeLibrary;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;

/**
 * Finds liberne.so: where ERNE_NATIVE says, or else in the jar. Each job has a class loader of its own, and all get the
 * same path, so the system loads the library once for the JVM.
 */
final class NativeFiles {
  private static final String LIBRARY = "liberne.so";
  /**
   * RTLD_NOW and RTLD_NODELETE, and not JNA's RTLD_GLOBAL: its libraries keep threads, and their symbols to
   * themselves.
   */
  private static final int OPEN_FLAGS = 0x1002;

  private NativeFiles() {}

  static NativeLibrary load() {
    String installed = System.getenv("ERNE_NATIVE");
    try {
      Path directory = installed != null && !installed.isEmpty() ? Path.of(installed) : unpack();
      return NativeLibrary.getInstance(directory.resolve(LIBRARY).toAbsolutePath().toString(),
          Map.of(Library.OPTION_OPEN_FLAGS, OPEN_FLAGS, Library.OPTION_STRING_ENCODING, "UTF-8"));
    } catch (IOException failure) {
      throw new UncheckedIOException("cannot unpack Erne's libraries; install them and set ERNE_NATIVE", failure);
    }
  }

  /** The index has a digest of all files, and then their names. */
  private static Path unpack() throws IOException {
    List<String> index;
    try (InputStream in = open("index")) {
      index = List.of(new String(in.readAllBytes(), StandardCharsets.UTF_8).split("\n"));
    }
    Path directory = ownDirectory().resolve(index.get(0));
    Files.createDirectories(directory);
    for (String name : index.subList(1, index.size())) {
      if (Files.exists(directory.resolve(name))) continue;
      // Other processes may be doing the same, and must never see half a file.
      Path part = Files.createTempFile(directory, name, ".part");
      try (InputStream in = open(name)) {
        Files.copy(in, part, StandardCopyOption.REPLACE_EXISTING);
        Files.move(part, directory.resolve(name), StandardCopyOption.ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(part);
      }
    }
    return directory;
  }

  /** What lies there is run, so nobody else may be able to write to it. */
  private static Path ownDirectory() throws IOException {
    Object user = Files.getAttribute(Path.of("/proc/self/"), "unix:uid");
    Path directory = Path.of(System.getProperty("java.io.tmpdir"), "erne-native-" + user);
    var onlyOwner = PosixFilePermissions.fromString("rwx------");
    Files.createDirectories(directory, PosixFilePermissions.asFileAttribute(onlyOwner));
    if (!Files.getAttribute(directory, "unix:uid", LinkOption.NOFOLLOW_LINKS).equals(user)
        || !Files.getPosixFilePermissions(directory, LinkOption.NOFOLLOW_LINKS).equals(onlyOwner)) {
      throw new IOException(directory + " is not this user's alone");
    }
    return directory;
  }

  private static InputStream open(String name) throws IOException {
    InputStream in = NativeFiles.class.getResourceAsStream("/org/erne/native/" + name);
    if (in == null) throw new IOException("this jar lacks " + name);
    return in;
  }
}
