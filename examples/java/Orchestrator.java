import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.concurrent.Executors;

/**
 * An agent that asks another on behalf of each user, with nothing but the JDK.
 *
 * <p>Run it as {@code java Orchestrator.java PORT ONWARD_URL}, behind the serve.toml beside it.
 */
final class Orchestrator {
  private static final HttpClient CLIENT = HttpClient.newHttpClient();

  private Orchestrator() {}

  public static void main(String[] arguments) throws IOException {
    var port = Integer.parseInt(arguments[0]);
    var search = URI.create(arguments[1] + "/search");
    var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
    server.createContext("/plan", exchange -> plan(exchange, search));
    server.setExecutor(Executors.newCachedThreadPool());
    server.start();
  }

  private static void plan(HttpExchange exchange, URI search) throws IOException {
    try (exchange) {
      var question = exchange.getRequestBody().readAllBytes();
      var request =
          HttpRequest.newBuilder(search)
              // This one header makes it the call of the user who is asking.
              .header("ca2a-onward", exchange.getRequestHeaders().getFirst("ca2a-onward"))
              .POST(HttpRequest.BodyPublishers.ofByteArray(question))
              .build();
      var found = CLIENT.send(request, HttpResponse.BodyHandlers.ofByteArray());
      exchange.sendResponseHeaders(found.statusCode(), found.body().length);
      exchange.getResponseBody().write(found.body());
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
