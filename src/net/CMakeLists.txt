berth_library(net
  SOURCES address.cpp base_url.cpp blocking_socket.cpp event_loop.cpp http_client.cpp http_connection.cpp
          http_server.cpp http_syntax.cpp links.cpp signals.cpp sockets.cpp system_random.cpp tcp.cpp
          websocket.cpp worker_pool.cpp
  USES runtime
  PRIVATE_USES Boost::headers Threads::Threads)
