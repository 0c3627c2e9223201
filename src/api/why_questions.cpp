#include "api/why_questions.hpp"

#include <memory>
#include <utility>

#include "why/node_answers.hpp"

namespace berth::api {
namespace {

constexpr size_t most_questions = 10;
constexpr Duration patience_with_nodes = 2s;

// Takes one node's answer, whole or in pieces. Any failure counts as an empty answer.
class AnswerTaker final : public Responder {
 public:
  AnswerTaker(Executor& executor, std::function<void(const std::string&)> taken)
      : executor_(executor),
        taken_(std::move(taken)),
        timeout_(executor.after(patience_with_nodes, [this] { give_up(); })) {}

  void send(Response response) override { finish(response.status == 200 ? response.body : ""); }
  void begin(Response head) override { is_refusal_ = head.status != 200; }
  void write(std::string piece, std::function<void()> more) override {
    if (body_.size() > longest_answer) return;
    body_ += piece;
    executor_.post(std::move(more));
  }
  void end() override { finish(is_refusal_ ? "" : body_); }
  void abort() override { finish(""); }
  void read(std::function<void(std::string)> /*received*/) override {}
  void on_abandoned(std::function<void()> callback) override { cancel_ = std::move(callback); }

 private:
  static constexpr size_t longest_answer = size_t{1} << 20;

  // Later, since this may run inside any call that ends the node's link.
  void finish(const std::string& body) {
    if (taken_) executor_.post(std::bind_front(std::exchange(taken_, nullptr), body));
  }

  void give_up() {
    finish("");
    if (cancel_) executor_.post(std::exchange(cancel_, nullptr));
  }

  Executor& executor_;
  std::function<void(const std::string&)> taken_;
  std::function<void()> cancel_;
  Subscription timeout_;
  std::string body_;
  bool is_refusal_ = false;
};

}  // namespace

void ask_nodes(server::Server& server, const std::vector<why::Finding>& findings,
               std::function<void(const std::vector<Explanation>&)> done) {
  struct Round {
    std::vector<Explanation> explanations;
    size_t open = 0;
  };
  const auto round = std::make_shared<Round>();
  for (const auto& [explanation, question] : findings) {
    round->explanations.push_back(explanation);
    if (!question || round->open == most_questions) continue;
    ++round->open;
    const auto take = [round, done, place = round->explanations.size() - 1,
                       kind = question->kind](const std::string& body) {
      round->explanations[place].chain.back().detail = why::detail_from(kind, body);
      if (--round->open == 0) done(round->explanations);
    };
    server.forward(question->node_id, {.method = "GET", .target = why::target_of(*question), .relayed = true},
                   std::make_shared<AnswerTaker>(server.context().executor, take));
  }
  if (round->open == 0) done(round->explanations);
}

}  // namespace berth::api
