#include "api/file_routes.hpp"

#include <filesystem>
#include <memory>
#include <string>

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "base/text.hpp"
#include "host/file_readers.hpp"
#include "model/requests.hpp"
#include "support/fake_executor.hpp"
#include "support/recording_responder.hpp"
#include "support/scratch_directory.hpp"

namespace berth::api {
namespace {

namespace fs = std::filesystem;
using Reply = std::shared_ptr<testing::RecordingResponder>;

// The frames' data, with each event in angle brackets and a dot for each heartbeat.
std::string unframe(const Reply& reply) {
  std::string text;
  for (const std::string_view json : split(reply->response.body, '}')) {
    if (json.empty()) continue;
    const StreamFrame frame = *from_json<StreamFrame>(std::string(json) + '}');
    text += json == "{" ? "." : frame.data.data;
    if (!frame.file_event.empty()) text += '<' + frame.file_event + '>';
  }
  return text;
}

class FileRoutes : public ::testing::Test {
 protected:
  FileRoutes() {
    router.add(file_routes(executor, [this](const std::string& id) -> Result<AllocFiles> {
      if (id != "a1") return not_found("no such allocation");
      return alloc;
    }));
    disk.write("outside", "hunter2");
    disk.write("a1/web/secrets/key", "hunter2");
    disk.write("a1/web/secrets/deep/er/key", "hunter2");
    disk.write("a1/web/private/token", "hunter2");
    disk.write("a1/web/local/a.txt", "abcdef");
    disk.write("a1/web/local/secrets/plain", "not one");
  }

  Reply start(std::string_view route, std::string_view query, Headers headers = {}) {
    auto reply = std::make_shared<testing::RecordingResponder>();
    router.handle({"GET", fmt::format("/v1/client/fs/{}/a1?{}", route, query), std::move(headers)}, reply);
    executor.settle();
    return reply;
  }

  void take_all(const Reply& reply, Duration time = 0s) {
    executor.advance(time);
    while (reply->take_more()) {
      executor.settle();
    }
  }

  Reply get(std::string_view route, std::string_view query) {
    Reply reply = start(route, query);
    take_all(reply);
    return reply;
  }

  void link(const std::string& name, const std::string& target) {
    fs::create_symlink(target, disk / ("a1/web/local/" + name));
  }

  static std::string log(int index) { return fmt::format("a1/alloc/logs/web.stdout.{}", index); }

  testing::ScratchDirectory disk;
  AllocFiles alloc{disk / "a1", {{"web", true}, {"late"}, {"quiet", true, false, true}}};
  testing::FakeExecutor executor;
  Router router;
};

TEST_F(FileRoutes, ReadsFilesAndRefusesWhatItCannot) {
  link("near", "a.txt");
  link("up", "..");
  link("loop", "loop");
  ASSERT_EQ(mkfifo((disk / "a1/web/local/pipe").c_str(), 0600), 0);
  const struct {
    std::string_view route;
    std::string_view query;
    int status;
    std::string_view body;
  } cases[] = {
      {"cat", "path=/web//local/./a.txt", 200, "abcdef"},
      {"cat", "path=web/local/up/local/near", 200, "abcdef"},
      {"cat", "path=web/local/secrets/plain", 200, "not one"},
      {"readat", "path=web/local/a.txt&offset=1&limit=2", 200, "bc"},
      {"readat", "path=web/local/a.txt&offset=4&limit=9223372036854775807", 200, "ef"},
      {"readat", "path=web/local/a.txt&offset=4&limit=0", 200, "ef"},
      {"readat", "path=web/local/a.txt&offset=40", 200, ""},
      {"stream", "path=web/local/a.txt&follow=false&origin=end&offset=3", 200,
       R"({"Offset":6,"Data":"ZGVm","File":"web/local/a.txt"})"},
      {"readat", "path=web/local/a.txt", 400, "offset"},
      {"stream", "path=web/local/a.txt&origin=middle", 400, "origin"},
      {"cat", "", 400, "is a directory"},
      {"cat", "path=web/local/pipe", 400, "a pipe"},
      {"stream", "path=web/local/pipe", 400, "a pipe"},
      {"cat", "path=web/local/loop", 400, "symbolic links"},
      {"cat", "path=web/local/absent", 404, "no such file"},
      {"ls", "path=web/absent/too", 404, "no such file"},
      {"ls", "path=web/local/a.txt", 400, "not a directory"},
      {"logs", "type=stdout", 400, "task"},
      {"logs", "task=web", 400, "type"},
      {"logs", "task=wbe&type=stdout", 400, "no task"},
      {"logs", "task=late&type=stdout", 404, "not started"},
      {"logs", "task=quiet&type=stdout", 404, "disables"},
      {"logs", "task=web&type=stdout", 200, ""},
  };
  for (const auto& [route, query, status, body] : cases) {
    SCOPED_TRACE(fmt::format("{} {}", route, query));
    const Reply reply = get(route, query);
    EXPECT_TRUE(reply->ended);
    EXPECT_EQ(reply->response.status, status);
    EXPECT_TRUE(status == 200 ? reply->response.body == body
                              : reply->response.body.find(body) != std::string::npos)
        << reply->response.body;
  }
}

TEST_F(FileRoutes, NoPathLeadsToSecretsOrOutside) {
  link("key", "../secrets/key");
  link("chain", "key");
  link("deep", "../secrets/deep/er");
  link("root", "../..");
  link("out", "../../../outside");
  link("absolute", disk / "outside");
  link("absolute-key", disk / "a1/web/secrets/key");
  link("top", "/");
  const std::string_view paths[] = {
      "web/secrets",        "web/secrets/",         "web/secrets/.",          "web/secrets/key",
      "web/secrets/absent", "web/secrets/no/such",  "web/private/token",      "web/local/../secrets/key",
      "web/local/key",      "web/local/chain",      "web/local/deep",         "web/local/deep/key",
      "web/local/deep/..",  "web/local/out",        "web/local/absolute",     "web/local/root/web/private",
      "web/local/top/etc",  "web/local/root/..",    "web/local/absolute-key", "..",
      "/../outside",        "../a1/web/secrets/key"};
  for (const std::string_view path : paths) {
    for (const std::string_view route : {"ls", "stat", "cat", "readat", "stream"}) {
      EXPECT_EQ(get(route, fmt::format("offset=0&path={}", path))->response.status, 403)
          << route << ' ' << path;
    }
  }

  disk.write(log(1), "fine");
  fs::create_symlink("../../web/secrets/key", disk / log(0));
  EXPECT_EQ(get("logs", "task=web&type=stdout&plain")->response.body, "fine");
}

TEST_F(FileRoutes, DescribesFilesButNeverServesAPage) {
  disk.write("a1/web/local/b.html", "<html><script></script>");
  disk.write("a1/web/local/c.bin", std::string(9, '\0'));
  link("d", "a.txt");
  fs::permissions(disk / "a1/web/local/a.txt", fs::perms(04750));

  const auto files = *from_json<std::vector<FileInfo>>(get("ls", "path=web/local")->response.body);
  ASSERT_EQ(files.size(), 5U);
  EXPECT_EQ(files[0].name + files[0].file_mode + files[3].file_mode, "a.txturwxr-x---Lrwxrwxrwx");
  EXPECT_TRUE(files[4].is_dir);
  const auto followed = *from_json<FileInfo>(get("stat", "path=web/local/d")->response.body);
  EXPECT_EQ(fmt::format("{} {} {}", followed.name, followed.size, followed.content_type),
            "d 6 text/plain; charset=utf-8");
  EXPECT_EQ(get("cat", "path=web/local/b.html")->response.headers["Content-Type"],
            "text/plain; charset=utf-8");
  EXPECT_EQ(get("cat", "path=web/local/c.bin")->response.headers["Content-Type"], "application/octet-stream");
}

TEST_F(FileRoutes, SendsALargeFileAsItIsTakenAndOnlyWhatWasThere) {
  const std::string content(3 * host::max_piece_bytes + 1, 'x');
  disk.write(log(0), content);
  const Reply file = start("cat", "path=alloc/logs/web.stdout.0");
  const Reply logs = start("logs", "task=web&type=stdout&plain");
  disk.append(log(0), "more");
  disk.append(log(1), "more");
  for (const Reply& reply : {file, logs}) {
    EXPECT_LE(reply->response.body.size(), host::max_piece_bytes);
    take_all(reply);
    EXPECT_TRUE(reply->ended && reply->response.body == content);
  }
}

TEST_F(FileRoutes, OffsetsCountAcrossRotatedLogs) {
  disk.write(log(9), "abc");
  disk.write(log(10), "");
  disk.write(log(12), "defg");
  disk.write(log(13), "h");
  disk.write("a1/alloc/logs/web.stdout.1.stdout.0", "another task's");
  const std::string all = "abcdefgh";
  for (size_t offset = 0; offset <= all.size() + 1; ++offset) {
    const size_t distance = std::min(offset, all.size());
    const std::string query = fmt::format("task=web&type=stdout&offset={}", offset);
    EXPECT_EQ(unframe(get("logs", query)), all.substr(distance));
    EXPECT_EQ(get("logs", query + "&origin=end&plain=true")->response.body,
              all.substr(all.size() - distance));
  }
  EXPECT_EQ(unframe(get("logs", "task=web&type=stdout&offset=-2")), "gh");
}

TEST_F(FileRoutes, FollowsALogThroughEverythingUntilItsTaskIsDead) {
  const Reply reply = get("logs", "task=web&type=stdout&follow=true");
  ASSERT_EQ(reply->response.status, 200);
  const auto news = [&](Duration time = 250ms) {
    take_all(reply, time);
    const std::string text = unframe(reply);
    reply->response.body.clear();
    return text;
  };

  disk.append(log(0), "a");
  EXPECT_EQ(news(), "a");
  EXPECT_EQ(news(1300ms), ".");
  disk.append(log(0), "bb");
  disk.append(log(1), "cc");
  EXPECT_EQ(news(), "bbcc");
  disk.write(log(1), "d");
  EXPECT_EQ(news(), "<file truncated>d");
  disk.append(log(1), "e");
  fs::remove(disk / log(1));
  disk.append(log(5), "f");
  EXPECT_EQ(news(), "e<file deleted>f");
  fs::remove(disk / log(5));
  disk.append(log(5), "g");
  EXPECT_EQ(news(), "<file deleted>g");

  EXPECT_FALSE(reply->ended);
  disk.append(log(6), "last");
  alloc.tasks[0].finished = true;
  EXPECT_EQ(news(), "last");
  EXPECT_TRUE(reply->ended);
}

TEST_F(FileRoutes, FollowsFromTheEndAsNomadsCommandLineExpects) {
  disk.write(log(0), "old");
  disk.write(log(1), "new");
  alloc.tasks[0].finished = true;
  for (const std::string agent : {"curl/8", "Go-http-client/1.1"}) {
    const Reply reply =
        start("logs", "task=web&type=stdout&follow=true&origin=end&offset=0", {{"user-agent", agent}});
    take_all(reply);
    EXPECT_EQ(unframe(reply), agent == "curl/8" ? "" : "new");
    EXPECT_EQ(reply->ended, agent == "curl/8");
    reply->go_away();
  }
}

TEST_F(FileRoutes, FollowsAFileUntilItIsDeletedOrTheCallerLeaves) {
  const Reply left = get("stream", "path=web/local/a.txt");
  left->go_away();
  EXPECT_EQ(left.use_count(), 1);

  const Reply reply = get("stream", "path=web/local/a.txt&offset=4");
  disk.write("a1/web/local/a.txt", "x");
  take_all(reply, 250ms);
  fs::remove(disk / "a1/web/local/a.txt");
  take_all(reply, 250ms);
  EXPECT_EQ(unframe(reply), "ef<file truncated>x<file deleted>");
  EXPECT_TRUE(reply->ended);
  EXPECT_EQ(unframe(left), "abcdef");
}

}  // namespace
}  // namespace berth::api
