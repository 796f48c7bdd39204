package replicator.flink;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

/** Asks the system for free loopback ports, which a shell script cannot do. */
public final class FreePorts {
  private FreePorts() {}

  /** Takes how many to print. All are held at once, so that they differ. */
  public static void main(String[] args) throws IOException {
    List<ServerSocket> held = new ArrayList<>();
    while (held.size() < Integer.parseInt(args[0])) {
      held.add(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
    }
    StringJoiner ports = new StringJoiner(" ");
    for (ServerSocket socket : held) {
      ports.add(Integer.toString(socket.getLocalPort()));
      socket.close();
    }
    System.out.println(ports);
  }
}
