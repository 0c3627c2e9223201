#include "api/listing.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "api/filter.hpp"

namespace berth::api {
namespace {

constexpr size_t most_rows_on_the_loop = 64;
constexpr size_t piece_bytes = size_t{256} << 10;
constexpr size_t pieces_ahead = 3;

struct ListOptions {
  std::optional<Filter> filter;
  size_t per_page = 0;
  std::string next_token;
  bool reverse = false;
  bool pretty = false;
};

Result<ListOptions> options_of(const Call& call) {
  const Result<int64_t> per_page = call.integer("per_page");
  const Result<bool> reverse = call.flag("reverse");
  const Result<bool> pretty = call.flag("pretty");
  Result<std::string> token = percent_decode(call.text("next_token"));
  if (!per_page) return per_page.error();
  if (*per_page < 0) return invalid("the parameter per_page cannot be negative");
  if (!reverse) return reverse.error();
  if (!token) return token.error().within("the parameter next_token");

  ListOptions options{.per_page = static_cast<size_t>(*per_page),
                      .next_token = std::move(*token),
                      .reverse = *reverse,
                      .pretty = pretty && *pretty};
  if (const std::string expression = call.text("filter"); !trim(expression).empty()) {
    Result<Filter> filter = Filter::parse(expression);
    if (!filter) return filter.error();
    options.filter = std::move(*filter);
  }
  return options;
}

Result<bool> passes(const Filter& filter, const Rows& rows, size_t row) {
  JsonWriter out;
  rows.form.write_for_filter(out, row);
  const Result<JsonDocument> document = JsonDocument::parse(out.take());
  if (!document) return document.error();
  return filter.matches(document->root());
}

struct Piece {
  std::string json;
  size_t end = 0;  // The row after its last.
};

// One page of a list on its way out. After first_piece() it no longer changes.
class Page {
 public:
  Page(Rows rows, ListOptions options) : rows_(std::move(rows)), options_(std::move(options)) {}

  Status choose_rows() {
    std::vector<std::pair<std::string, size_t>> order;
    order.reserve(rows_.count);
    for (size_t row = 0; row < rows_.count; ++row) {
      std::string position = rows_.form.position(row);
      const std::string& token = options_.next_token;
      const bool passed = !token.empty() && (options_.reverse ? position > token : position < token);
      if (!passed) order.emplace_back(std::move(position), row);
    }
    std::ranges::sort(order);
    if (options_.reverse) std::ranges::reverse(order);

    for (const auto& [position, row] : order) {
      const Result<bool> wanted = options_.filter ? passes(*options_.filter, rows_, row) : true;
      if (!wanted) return wanted.error();
      if (!*wanted) continue;
      if (options_.per_page > 0 && chosen_.size() == options_.per_page) {
        next_token_ = percent_encode(position);
        break;
      }
      chosen_.push_back(row);
    }
    return {};
  }

  // The JSON from row `first` up to row `end`, or until it has `enough_bytes`.
  Piece write(size_t first, size_t end, size_t enough_bytes) const {
    JsonWriter out;
    // A later piece starts as if after a value, and so with a comma.
    first == 0 ? out.begin_array() : out.raw("");
    size_t row = first;
    for (; row < end && out.size() < enough_bytes; ++row) {
      rows_.form.write(out, chosen_[row]);
    }
    if (row == size()) out.end_array();
    return {out.take(), row};
  }

  Result<Piece> first_piece() {
    if (Status chosen = choose_rows(); !chosen) return chosen.error();
    if (!options_.pretty) return write(0, size(), piece_bytes);
    return Piece{indent_json(write(0, size(), SIZE_MAX).json) + "\n", size()};
  }

  size_t size() const { return chosen_.size(); }
  const std::string& next_token() const { return next_token_; }

 private:
  Rows rows_;
  ListOptions options_;
  std::vector<size_t> chosen_;
  std::string next_token_;
};

// Sends a page in order while a few pieces, each of as many rows as the first, are made ahead.
class PageStream : public std::enable_shared_from_this<PageStream> {
 public:
  PageStream(Executor& executor, std::shared_ptr<Responder> responder, Ref<Page> page, Piece first)
      : executor_(executor),
        responder_(std::move(responder)),
        page_(std::move(page)),
        rows_per_piece_(first.end),
        ordered_(first.end) {
    ready_.emplace(0, std::move(first));
  }

  void advance() {
    while (ordered_ < page_->size() && ordered_ - sent_ <= pieces_ahead * rows_per_piece_) {
      order_piece();
    }
    if (writing_) return;
    if (sent_ == page_->size()) return responder_->end();
    auto next = ready_.extract(sent_);
    if (!next) return;
    writing_ = true;
    sent_ = next.mapped().end;
    responder_->write(std::move(next.mapped().json), [self = shared_from_this()] {
      self->writing_ = false;
      self->advance();
    });
  }

 private:
  void order_piece() {
    const size_t first = std::exchange(ordered_, std::min(ordered_ + rows_per_piece_, page_->size()));
    compute(
        executor_, [page = page_, first, end = ordered_] { return page->write(first, end, SIZE_MAX); },
        [self = shared_from_this(), first](Piece piece) {
          self->ready_.emplace(first, std::move(piece));
          self->advance();
        });
  }

  Executor& executor_;
  std::shared_ptr<Responder> responder_;
  Ref<Page> page_;
  size_t rows_per_piece_;
  size_t ordered_;  // Rows before this are written, or being written.
  size_t sent_ = 0;
  bool writing_ = false;
  std::map<size_t, Piece> ready_;  // By first row.
};

void deliver(Executor& executor, const Call& call, Headers headers, const Rows& rows) {
  Result<ListOptions> options = options_of(call);
  if (!options) return call.fail(options.error());
  const bool quick = rows.count <= most_rows_on_the_loop && !options->filter;
  const auto page = std::make_shared<Page>(rows, std::move(*options));

  auto send = [&executor, call, page, headers = std::move(headers)](Result<Piece> first) mutable {
    if (!first) return call.fail(first.error());
    const bool whole = first->end == page->size();
    Response response = json_response(whole ? std::move(first->json) : "");
    response.headers.merge(headers);
    if (!page->next_token().empty()) response.headers["X-Nomad-NextToken"] = page->next_token();
    if (whole) return call.responder()->send(std::move(response));
    call.responder()->begin(std::move(response));
    std::make_shared<PageStream>(executor, call.responder(), page, std::move(*first))->advance();
  };
  if (quick) return send(page->first_piece());
  compute(executor, [page] { return page->first_piece(); }, std::move(send));
}

}  // namespace

Answer answer_rows(Executor& executor, uint64_t index, Rows rows) {
  return {index, [&executor, rows = std::move(rows)](const Call& call, Headers headers) {
            deliver(executor, call, std::move(headers), rows);
          }};
}

}  // namespace berth::api
