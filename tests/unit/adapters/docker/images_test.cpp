#include "docker/images.hpp"

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "base/base64.hpp"
#include "docker/engine.hpp"
#include "docker/host_files.hpp"
#include "docker/image_name.hpp"
#include "docker/registry_login.hpp"
#include "docker/transfer_report.hpp"
#include "net/event_loop.hpp"
#include "net/http_server.hpp"
#include "support/scratch_directory.hpp"

namespace berth::docker {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

struct Outcome {
  Subscription subscription;
  std::optional<Result<Image>> image;
};

// An engine on loopback, whose pulls end when the test says.
class ImageStore : public ::testing::Test {
 protected:
  ImageStore() {
    listener = *net::listen_http(loop, "127.0.0.1", 0, std::bind_front(&ImageStore::serve, this));
    options.endpoint = fmt::format("tcp://127.0.0.1:{}", listener->port());
    options.gc.image_delay = 0s;
    engine = *Engine::create(loop, options);
    restart();
  }

  void restart() {
    images.reset();
    images = *make_images(options, scratch / "ledger", *engine, loop, loop);
  }

  void serve(const Request& request, const std::shared_ptr<Responder>& responder) {
    const std::string name = request.target.substr(std::string("/images/").size());
    if (request.method == "POST") {
      responder->on_abandoned([this] { ++abandoned; });
      return pulls.push_back(responder);
    }
    const auto known = tags.find(name.substr(0, name.find("/json")));
    if (known == tags.end()) return responder->send({404, {}, R"({"message":"No such image"})"});
    responder->send(json_response(fmt::format(R"({{"Id":"{}"}})", known->second)));
    if (request.method != "DELETE") return;
    removed.push_back(name);
    tags.erase(known);
  }

  bool eventually(const std::function<bool()>& condition) {
    for (const Instant deadline = loop.now() + 30s; !condition() && loop.now() < deadline;) {
      const Subscription slice = loop.after(1ms, [&] { loop.stop(); });
      loop.run();
    }
    return condition();
  }

  std::unique_ptr<Outcome> acquire(const std::string& holder, ImageRequest request) {
    auto outcome = std::make_unique<Outcome>();
    outcome->subscription = images->acquire(
        holder, std::move(request),
        {.done = [into = outcome.get()](Result<Image> image) { into->image = std::move(image); }});
    return outcome;
  }

  void end_pull(size_t number, const std::string& line = "{}") {
    ASSERT_TRUE(eventually([&] { return pulls.size() > number; }));
    pulls[number]->send(json_response(line + "\r\n"));
  }

  void supply(size_t pull, const std::string& name, const std::string& id) {
    ASSERT_TRUE(eventually([&] { return pulls.size() > pull; }));
    tags[name] = id;
    end_pull(pull);
  }

  // The image's ID, or why there is none.
  std::string result(const std::unique_ptr<Outcome>& outcome) {
    if (!eventually([&] { return outcome->image.has_value(); })) return "(no answer)";
    return *outcome->image ? (*outcome->image)->id : outcome->image->error().message;
  }

  bool ledger_is_empty() const {
    return read_small_file(scratch / "ledger")->find("Images") == std::string::npos;
  }

  testing::ScratchDirectory scratch;
  net::EventLoop loop;
  std::map<std::string, std::string> tags;
  std::vector<std::string> removed;
  int abandoned = 0;
  std::vector<std::shared_ptr<Responder>> pulls;
  std::unique_ptr<net::Listener> listener;
  Options options;
  std::unique_ptr<Engine> engine;
  std::unique_ptr<Images> images;
};

TEST_F(ImageStore, OnePullServesAllAndOutlivesItsFirstWaiter) {
  auto first = acquire("a", {.name = "app:1"});
  const auto second = acquire("b", {.name = "app:1"});
  const auto hasty = acquire("c", {.name = "app:1", .timeout = 1ms});
  EXPECT_THAT(result(hasty), HasSubstr("image_pull_timeout"));
  ASSERT_TRUE(eventually([&] { return pulls.size() == 1; }));
  first.reset();
  supply(0, "app:1", "one");
  EXPECT_EQ(result(second), "one");
  EXPECT_EQ(pulls.size(), 1);
}

TEST_F(ImageStore, APullEndsWithItsLastWaiter) {
  auto only = acquire("a", {.name = "app:1"});
  ASSERT_TRUE(eventually([&] { return pulls.size() == 1; }));
  only.reset();
  EXPECT_TRUE(eventually([&] { return abandoned == 1 && ledger_is_empty(); }));
}

TEST_F(ImageStore, LoginsAreNotShared) {
  const auto anonymous = acquire("a", {.name = "app:1"});
  const auto known = acquire("b", {.name = "app:1", .login = Login{"u", "p"}});
  EXPECT_TRUE(eventually([&] { return pulls.size() == 2; }));
}

TEST_F(ImageStore, PullsOnlyLatestOrWhenForced) {
  tags = {{"app:1", "one"}, {"app:latest", "old"}};
  EXPECT_EQ(result(acquire("a", {.name = "app:1"})), "one");
  EXPECT_THAT(pulls, IsEmpty());
  const auto latest = acquire("b", {.name = "app"});
  supply(0, "app:latest", "new");
  EXPECT_EQ(result(latest), "new");
  const auto forced = acquire("c", {.name = "app:1", .force_pull = true});
  end_pull(1);
  EXPECT_EQ(result(forced), "one");

  // The engine had app:1 before, so it is not this agent's to remove.
  for (const char* holder : {"a", "c", "b"}) {
    images->release(holder);
  }
  EXPECT_TRUE(eventually([&] { return !removed.empty() && ledger_is_empty(); }));
  EXPECT_THAT(removed, ElementsAre("app:latest"));
}

TEST_F(ImageStore, RetriesOnlyWhatMayPass) {
  const auto flaky = acquire("a", {.name = "app:1"});
  end_pull(0, R"({"errorDetail":{"message":"connection reset by peer"}})");
  supply(1, "app:1", "one");
  EXPECT_EQ(result(flaky), "one");

  const auto missing = acquire("b", {.name = "app:2"});
  end_pull(2, R"({"error":"manifest unknown"})");
  EXPECT_EQ(result(missing), R"(cannot pull "app:2": manifest unknown)");
}

TEST_F(ImageStore, AnImagePulledAsTheAgentDiedIsCleanedUp) {
  const auto lost = acquire("a", {.name = "app:1"});
  ASSERT_TRUE(eventually([&] { return pulls.size() == 1; }));
  tags["app:1"] = "one";
  restart();
  EXPECT_TRUE(eventually([&] { return !removed.empty() && ledger_is_empty(); }));
}

TEST_F(ImageStore, AnAdoptedRunKeepsItsImage) {
  scratch.write("ledger",
                R"({"Version":1,"Images":[{"Reference":"a:1","ID":"one"},{"Reference":"b:1","ID":"two"}]})");
  tags = {{"a:1", "one"}, {"b:1", "two"}};
  restart();
  images->hold("run", "one");
  ASSERT_TRUE(eventually([&] { return !removed.empty(); }));
  EXPECT_THAT(removed, ElementsAre("b:1"));
  images->release("run");
  EXPECT_TRUE(eventually([&] { return tags.empty(); }));
}

TEST_F(ImageStore, ANewerLedgerIsRefused) {
  scratch.write("newer", R"({"Version":2})");
  EXPECT_THAT(make_images(options, scratch / "newer", *engine, loop, loop).error().message,
              HasSubstr("format 2"));
}

TEST(ImageNames, AreTakenApart) {
  EXPECT_EQ(parse_image_name("team/app")->reference(), "team/app:latest");
  EXPECT_EQ(parse_image_name("team/app")->registry, "docker.io");
  EXPECT_EQ(parse_image_name("localhost:5000/app")->registry, "localhost:5000");
  EXPECT_EQ(parse_image_name("[::1]:5000/app:V1")->version(), "V1");
  EXPECT_EQ(parse_image_name("a.io/app:1@sha256:ab")->reference(), "a.io/app@sha256:ab");
  for (const char* bad : {"", "App", "a b", "app?x=1", "a.io/", "a//b", "app@", "app:${x}"}) {
    EXPECT_FALSE(parse_image_name(bad)) << bad;
  }
}

TEST(RegistryLogins, ComeFromTheFile) {
  const std::string file =
      R"({"auths":{"https://index.docker.io/v1/":{"auth":")" + base64_encode("me:a:b") +
      R"("},"a.io":{},"bad.io":{"auth":"hunter2"}},"credHelpers":{"a.io":"own"},"credsStore":"any"})";
  EXPECT_EQ(login_in_file(file, "docker.io")->login->password, "a:b");
  EXPECT_EQ(login_in_file(file, "a.io")->helper, "own");
  EXPECT_EQ(login_in_file(file, "a.io:5000")->helper, "any");
  EXPECT_FALSE(login_in_file(file, "a.io")->login);
  EXPECT_THAT(login_in_file(file, "bad.io").error().message, Not(HasSubstr("hunter2")));
  EXPECT_THAT(login_in_file(R"({"auths":"hunter2"})", "a.io").error().message, Not(HasSubstr("hunter2")));
}

TEST(RegistryLogins, AreEncodedForTheEngine) {
  EXPECT_EQ((*login_from_helper(R"({"Username":"<token>","Secret":"s"})", "a.io"))->identity_token, "s");
  EXPECT_EQ(login_header({.password = R"(???>>>)"}), "eyJwYXNzd29yZCI6Ij8_Pz4-PiJ9");
}

TEST(TransferReports, AreReadInAnyPieces) {
  TransferReport report;
  for (const char c : std::string(R"({"status":"Pulling from app","id":"1"}
{"status":"Downloading","id":"a","progressDetail":{"current":1048576,"total":3145728}}
{"status":"Already exists","id":"b","progressDetail":{}}
{"error":"no space"})")) {
    report.take({&c, 1});
  }
  report.end();
  EXPECT_EQ(report.progress(), "1 of 2 layers, 1 of 3 MiB");
  EXPECT_EQ(report.problem(), "no space");
}

}  // namespace
}  // namespace berth::docker
