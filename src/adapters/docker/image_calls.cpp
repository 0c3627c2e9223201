#include "docker/image_calls.hpp"

#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.hpp"
#include "docker/registry_login.hpp"
#include "host/confined_path.hpp"
#include "runtime/descriptor.hpp"

namespace berth::docker {
namespace {

constexpr size_t piece_bytes = size_t{1} << 20;

struct ImageDefaults {
  std::vector<std::string> entrypoint;
  std::vector<std::string> cmd;
};
BOOST_DESCRIBE_STRUCT(ImageDefaults, (), (entrypoint, cmd))

struct ImageDetails {
  std::string id;
  std::vector<std::string> repo_tags;
  ImageDefaults config;
};
BOOST_DESCRIBE_STRUCT(ImageDetails, (), (id, repo_tags, config))

// Engines want a name's own punctuation as it is.
std::string image_path(const std::string& name) {
  std::string path = percent_encode(name);
  for (const auto& [encoded, plain] : {std::pair{"%2F", "/"}, std::pair{"%3A", ":"}, std::pair{"%40", "@"}}) {
    path = replace_all(path, encoded, plain);
  }
  return "/images/" + path;
}

net::HttpCallbacks report_to(TransferReport& report, std::function<void(Status)> done) {
  return {.piece =
              [&report](const std::string& piece, const std::function<void()>& more) {
                report.take(piece);
                more();
              },
          .ended =
              [&report, done = std::move(done)](const Result<Response>& response) {
                report.end();
                if (!report.problem().empty()) return done(failure("{}", report.problem()));
                done(response ? Status() : response.error());
              }};
}

Result<std::shared_ptr<Descriptor>> open_archive(const std::string& root, const std::string& path) {
  Result<Descriptor> file = Descriptor();
  struct stat info{};
  if (!root.empty()) {
    const Result<host::ConfinedPath> found = host::confine(root, {}, path);
    if (!found) return found.error();
    if (S_ISREG(found->info.st_mode)) file = host::open_confined(*found, O_RDONLY);
  } else if (stat(path.c_str(), &info) != 0 || S_ISREG(info.st_mode)) {
    file = Descriptor(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!*file) return not_found("{}", errno_text());
  }
  if (!file) return file.error();
  if (!*file) return invalid("it is not a regular file");
  return std::make_shared<Descriptor>(*std::move(file));
}

Result<std::string> read_piece(const Descriptor& file) {
  std::string piece(piece_bytes, '\0');
  const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), piece.data(), piece.size()));
  if (count < 0) return failure("{}", errno_text());
  piece.resize(static_cast<size_t>(count));
  return piece;
}

class Upload {
 public:
  Upload(const Engine& engine, Executor& executor, TransferReport& report, std::function<void(Status)> done)
      : engine_(engine), executor_(executor), report_(report), done_(std::move(done)) {}

  void start(const ImageRequest& request) {
    const auto open = [root = request.archive_root, path = request.archive] {
      return open_archive(root, path);
    };
    compute(executor_, open, lifetime_.guard([this](Result<std::shared_ptr<Descriptor>> file) {
      if (!file) return finish(file.error());
      file_ = *std::move(file);
      Request load{.method = "POST",
                   .target = "/images/load?quiet=1",
                   .headers = {{"content-type", "application/x-tar"}}};
      call_ = engine_.open(std::move(load), {},
                           report_to(report_, [this](Status end) { finish(std::move(end)); }),
                           net::HttpSends::body);
      send_piece();
    }));
  }

 private:
  void send_piece() {
    compute(
        executor_, [file = file_] { return read_piece(*file); },
        lifetime_.guard([this](Result<std::string> piece) {
          if (!done_) return;
          if (!piece) return finish(piece.error());
          if (piece->empty()) return call_->finish_sending();
          call_->write(*std::move(piece), [this] { send_piece(); });
        }));
  }

  void finish(Status status) {
    call_.reset();
    std::exchange(done_, nullptr)(std::move(status));
  }

  const Engine& engine_;
  Executor& executor_;
  TransferReport& report_;
  std::function<void(Status)> done_;
  std::shared_ptr<Descriptor> file_;
  std::unique_ptr<net::HttpCall> call_;
  Lifetime lifetime_;
};

}  // namespace

Subscription inspect_image(const Engine& engine, const std::string& name,
                           std::function<void(Result<InspectedImage>)> done) {
  return engine.call({.method = "GET", .target = image_path(name) + "/json"},
                     [done = std::move(done)](const Result<Response>& response) {
                       if (!response) return done(response.error());
                       const Result<ImageDetails> details = from_json<ImageDetails>(response->body);
                       if (!details || details->id.empty())
                         return done(failure("the engine's description of the image cannot be read"));
                       done(InspectedImage{{details->id, details->config.entrypoint, details->config.cmd},
                                           details->repo_tags});
                     });
}

Subscription remove_image(const Engine& engine, const std::string& name, std::function<void(Status)> done) {
  return engine.call({.method = "DELETE", .target = image_path(name)},
                     [done = std::move(done)](const Result<Response>& response) {
                       done(response ? Status() : response.error());
                     });
}

Subscription pull_image(const Engine& engine, const Pull& pull, TransferReport& report,
                        std::function<void(Status)> done) {
  Request request{.method = "POST"};
  // Without a tag an engine would pull every one. Only Podman's own API can be told to skip verification.
  request.target =
      pull.verify_tls
          ? fmt::format("/images/create?fromImage={}&tag={}", percent_encode(pull.name.repository),
                        percent_encode(pull.name.version()))
          : "/libpod/images/pull?tlsVerify=false&reference=" + percent_encode(pull.name.reference());
  if (pull.login) request.headers["x-registry-auth"] = login_header(*pull.login);
  const std::shared_ptr<net::HttpCall> call = engine.open(
      std::move(request), {.silence_time = pull.silence_limit}, report_to(report, std::move(done)));
  return Subscription([call] {});
}

Subscription load_image(const Engine& engine, Executor& executor, const ImageRequest& request,
                        TransferReport& report, std::function<void(Status)> done) {
  const auto upload = std::make_shared<Upload>(engine, executor, report, std::move(done));
  upload->start(request);
  return Subscription([upload] {});
}

}  // namespace berth::docker
