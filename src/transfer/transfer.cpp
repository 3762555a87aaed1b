#include "transfer/transfer.h"

#include "base/error.h"

namespace erne {

Transfer::Transfer() {
  constexpr long kConnectSeconds = 5;
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  ERNE_CHECK(kStarted == CURLE_OK);
  transfers_.reset(curl_multi_init());
  handle_.reset(curl_easy_init());
  curl_easy_setopt(handle(), CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(handle(), CURLOPT_NOSIGNAL, 1L);
}

CURLcode Transfer::perform() {
  constexpr int kLongestWait = 1000;
  curl_multi_add_handle(transfers_.get(), handle());
  int count = 1;
  while (!is_interrupted_ && curl_multi_perform(transfers_.get(), &count) == CURLM_OK && count > 0)
    curl_multi_poll(transfers_.get(), nullptr, 0, kLongestWait, nullptr);
  const CURLMsg* news = curl_multi_info_read(transfers_.get(), &count);
  const CURLcode outcome = news != nullptr ? news->data.result : CURLE_OPERATION_TIMEDOUT;
  curl_multi_remove_handle(transfers_.get(), handle());
  return outcome;
}

bool Transfer::interrupt() {
  is_interrupted_ = true;
  return curl_multi_wakeup(transfers_.get()) == CURLM_OK;
}

}  // namespace erne
