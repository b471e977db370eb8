import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.Executors;
import org.h2.jdbcx.JdbcConnectionPool;

/** The JDK's HTTP server on an H2 database, and its client. A request changes an order and lists the customer's. */
class Service implements Program {
    private static final int CUSTOMERS = 1000;

    private final JdbcConnectionPool database = JdbcConnectionPool.create("jdbc:h2:mem:shop;DB_CLOSE_DELAY=-1", "", "");
    private final HttpServer server;

    Service() throws IOException, SQLException {
        try (Connection connection = database.getConnection(); Statement statement = connection.createStatement()) {
            statement.execute("create table orders(id int primary key, customer int, amount int);"
                    + "create index on orders(customer);"
                    + "insert into orders select x, mod(x, " + CUSTOMERS + "), x from system_range(0, 50000)");
        }
        System.setProperty("sun.net.httpserver.nodelay", "true");
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", this::answer);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.start();
    }

    private void answer(HttpExchange exchange) throws IOException {
        int customer = Integer.parseInt(exchange.getRequestURI().getQuery());
        StringBuilder page = new StringBuilder();
        try (Connection connection = database.getConnection();
                PreparedStatement change = connection.prepareStatement("update orders set amount = amount + 1 where id = ?");
                PreparedStatement list = connection.prepareStatement("select * from orders where customer = ? order by amount")) {
            change.setInt(1, customer);
            change.executeUpdate();
            list.setInt(1, customer);
            for (ResultSet rows = list.executeQuery(); rows.next(); ) {
                page.append(rows.getInt("id")).append(',').append(rows.getInt("amount")).append('\n');
            }
        } catch (SQLException failure) {
            throw new IOException(failure);
        }
        byte[] body = page.toString().getBytes(StandardCharsets.UTF_8);
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }

    @Override
    public void serve(int request) throws Exception {
        InetSocketAddress address = server.getAddress();
        URI page = new URI("http", null, address.getHostString(), address.getPort(), "/", "" + request % CUSTOMERS, null);
        try (InputStream body = page.toURL().openStream()) {
            body.readAllBytes();
        }
    }
}
