package org.erne.host;

import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Native code does not notice that Java has given a task up, so a thread looks now and then, and tells it. */
final class Watchdog implements AutoCloseable {
  private static final long PERIOD_MILLIS = 100;

  private boolean isClosed;

  Watchdog(BooleanSupplier isGivenUp, Runnable abandon) {
    Thread thread = new Thread(() -> watch(isGivenUp, abandon), "erne-watchdog");
    thread.setDaemon(true);
    thread.start();
  }

  private synchronized void watch(BooleanSupplier isGivenUp, Runnable abandon) {
    try {
      while (!isClosed && !isGivenUp.getAsBoolean()) TimeUnit.MILLISECONDS.timedWait(this, PERIOD_MILLIS);
      if (!isClosed) abandon.run();
    } catch (InterruptedException ended) {
      Thread.currentThread().interrupt();
    }
  }

  /** After this, `abandon` is not called. */
  @Override
  public synchronized void close() {
    isClosed = true;
    notifyAll();
  }
}
