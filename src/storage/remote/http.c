#include "storage/remote/http.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/stop.h"

enum {
    ATTEMPTS = 5,
    MOST_REDIRECTS = 10,
    FIRST_DELAY_MILLISECONDS = 100,
    POLL_MILLISECONDS = 50,
    SILENT_SECONDS = 60,
    IDLE_SESSIONS = 64,
    MAX_BODY_BYTES = 256 << 20,
};

/* A session holds open connections. Idle ones wait here for any thread's next request. */
static struct {
    pthread_mutex_t lock;
    CURLM *at[IDLE_SESSIONS];
    size_t count;
} idle = {PTHREAD_MUTEX_INITIALIZER};

/* A child must not speak on its parent's connections, not even to close them. */
static void abandon_sessions(void)
{
    pthread_mutex_init(&idle.lock, NULL);
    idle.count = 0;
}

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    pthread_atfork(NULL, NULL, abandon_sessions);
}

static CURLM *take_session(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    pthread_mutex_lock(&idle.lock);
    CURLM *session = idle.count ? idle.at[--idle.count] : NULL;
    pthread_mutex_unlock(&idle.lock);
    return session ? session : curl_multi_init();
}

typedef struct transfer {
    const pl_request *request;
    pl_response *response;
    CURLM *session;
    CURL *handle;
    struct curl_slist *headers;
    bool cut_short, copied;
    plait_status status; /* of storing the body */
    plait_error *err;
} transfer;

static void transfer_drop(transfer *job)
{
    curl_easy_cleanup(job->handle);
    curl_slist_free_all(job->headers);
    pthread_mutex_lock(&idle.lock);
    if (job->session && idle.count < IDLE_SESSIONS)
        idle.at[idle.count++] = PL_MOVE(job->session);
    pthread_mutex_unlock(&idle.lock);
    if (job->session)
        curl_multi_cleanup(job->session);
}

void pl_client_drop(void *client)
{
    pl_client *self = client;
    pl_values_drop(&self->headers);
    pl_free(self->signing.at);
    pl_free(self->user.at);
    pl_free(self->secret.at);
    pl_free(self->certificates.at);
    pl_free(self->service.root.at);
}

static size_t receive(char *bytes, size_t one, size_t size, void *context)
{
    transfer *job = context;
    const pl_request *request = job->request;
    pl_response *response = job->response;
    curl_easy_getinfo(job->handle, CURLINFO_RESPONSE_CODE, &response->status);
    if (request->whole && response->status == 200) {
        job->copied = true;
        job->status = pl_copy_append(request->whole, bytes, size, job->err);
    } else if (request->into && (response->status == 200 || response->status == 206)) {
        job->cut_short = size > request->room - response->received;
        if (!job->cut_short)
            memcpy(request->into + response->received, bytes, size);
    } else if (response->received > MAX_BODY_BYTES) {
        job->status = pl_fail(job->err, PLAIT_IO, "the server's answer is too long");
    } else {
        pl_bytes_add(&response->body, bytes, size);
        job->status = pl_bytes_check(&response->body, job->err);
    }
    response->received += size;
    return job->status == PLAIT_OK && !job->cut_short ? size : 0;
}

static bool add_header(transfer *job, const char *line)
{
    struct curl_slist *longer = curl_slist_append(job->headers, line);
    job->headers = longer ? longer : job->headers;
    return longer;
}

static plait_status set_up(const pl_client *client, transfer *job, plait_error *err)
{
    const pl_request *request = job->request;
    job->session = take_session();
    CURL *handle = job->handle = curl_easy_init();
    bool good = handle && job->session;
    for (size_t i = 0; good && i < client->headers.count; i++)
        good = add_header(job, client->headers.at[i]->text);
    good = good && (!request->header || add_header(job, request->header));
#define SET(option, value) \
    good = good && curl_easy_setopt(handle, CURLOPT_##option, value) == CURLE_OK
    SET(URL, request->url);
    SET(PATH_AS_IS, 1L);
    SET(NOSIGNAL, 1L);
    SET(USERAGENT, "plait/" PLAIT_VERSION);
    SET(HTTPHEADER, job->headers);
    SET(RANGE, request->range);
    SET(WRITEFUNCTION, receive);
    SET(WRITEDATA, job);
    SET(BUFFERSIZE, 256L << 10);
    SET(CONNECTTIMEOUT, (long)SILENT_SECONDS / 4);
    SET(LOW_SPEED_LIMIT, 1L);
    SET(LOW_SPEED_TIME, (long)SILENT_SECONDS);
    SET(MAXREDIRS, (long)MOST_REDIRECTS);
    /* libcurl keeps Authorization and cookies from another host, but no other header. */
    SET(FOLLOWLOCATION,
        (long)(!client->signing.count && !client->has_secrets && !request->asks_where));
    const char *protocols = strncmp(request->url, "https:", 6) == 0 ? "https" : "http,https";
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    SET(PROTOCOLS_STR, protocols);
#else
    SET(PROTOCOLS, (long)CURLPROTO_HTTPS | (strchr(protocols, ',') ? CURLPROTO_HTTP : 0));
#endif
    const char *certificates =
        client->certificates.at ? client->certificates.at : getenv("SSL_CERT_FILE");
    if (certificates)
        SET(CAINFO, certificates);
    if (client->secret.count) {
        SET(AWS_SIGV4, client->signing.at);
        SET(USERNAME, client->user.at);
        SET(PASSWORD, client->secret.at);
    }
    if (request->body.at) {
        SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body.count);
        SET(POSTFIELDS, request->body.at);
    }
    if (request->method && strcmp(request->method, "HEAD") == 0)
        SET(NOBODY, 1L);
    else
        SET(CUSTOMREQUEST, request->method);
#undef SET
    return good ? PLAIT_OK : pl_fail(err, PLAIT_IO, "libcurl could not set up a request");
}

static const char *header(CURL *handle, const char *name)
{
    struct curl_header *found;
    return curl_easy_header(handle, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value
                                                                                    : "";
}

static void read_headers(CURL *handle, pl_response *response)
{
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &response->status);
    const char *total = strchr(header(handle, "Content-Range"), '/');
    total = total ? total + 1 : response->status == 200 ? header(handle, "Content-Length") : "";
    response->size = *total >= '0' && *total <= '9' ? strtoull(total, NULL, 10) : UINT64_MAX;
    (void)snprintf(response->version, sizeof response->version, "%s", header(handle, "ETag"));
    if (!*response->version)
        (void)snprintf(response->version, sizeof response->version, "%s",
                       header(handle, "Last-Modified"));
    (void)snprintf(response->region, sizeof response->region, "%s",
                   header(handle, "x-amz-bucket-region"));
}

/* Through the multi interface, so that it can be cancelled while the server is silent. */
static plait_status perform(transfer *job, CURLcode *outcome, plait_error *err)
{
    job->response->body.count = job->response->received = 0;
    pl_bytes_add(&job->response->body, "", 0);
    PL_TRY(pl_bytes_check(&job->response->body, err));
    plait_status status = PLAIT_OK;
    CURLMcode code = curl_multi_add_handle(job->session, job->handle);
    for (int running = 1; running && code == CURLM_OK && status == PLAIT_OK;) {
        code = curl_multi_perform(job->session, &running);
        if (running && code == CURLM_OK)
            code = curl_multi_poll(job->session, NULL, 0, POLL_MILLISECONDS, NULL);
        status = pl_check_stop(err);
    }
    const CURLMsg *message = curl_multi_info_read(job->session, &(int){0});
    *outcome = job->cut_short ? CURLE_OK : message ? message->data.result : CURLE_FAILED_INIT;
    curl_multi_remove_handle(job->session, job->handle);
    read_headers(job->handle, job->response);
    return job->status != PLAIT_OK ? job->status : status;
}

static pl_span server_of(const char *url)
{
    const char *slashes = strstr(url, "://"), *start = slashes ? slashes + 3 : url;
    return (pl_span){start, strcspn(start, "/?#")};
}

/* Follows the redirects that libcurl was not trusted with. Headers stop at the first that leaves
 * the server. */
static plait_status follow(transfer *job, CURLcode *outcome, plait_error *err)
{
    pl_span first = server_of(job->request->url);
    for (int hops = 0; hops < MOST_REDIRECTS && *outcome == CURLE_OK; hops++) {
        const char *next = NULL;
        curl_easy_getinfo(job->handle, CURLINFO_REDIRECT_URL, &next);
        if (!next)
            break;
        pl_span server = server_of(next);
        if (server.count != first.count || memcmp(server.at, first.at, first.count) != 0)
            *outcome = curl_easy_setopt(job->handle, CURLOPT_HTTPHEADER, NULL);
        if (*outcome == CURLE_OK)
            *outcome = curl_easy_setopt(job->handle, CURLOPT_URL, next);
        if (*outcome == CURLE_OK)
            PL_TRY(perform(job, outcome, err));
    }
    return PLAIT_OK;
}

/* Sends the request without its body, and then whole to where that is redirected. */
static plait_status ask_and_send(transfer *job, CURLcode *outcome, plait_error *err)
{
    const char *url = job->request->url;
    for (size_t size = 0; url; size = job->request->body.count) {
        *outcome =
            curl_easy_setopt(job->handle, CURLOPT_URL, url)
                ?: curl_easy_setopt(job->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        if (*outcome == CURLE_OK)
            PL_TRY(perform(job, outcome, err));
        url = NULL;
        if (*outcome == CURLE_OK && !size)
            curl_easy_getinfo(job->handle, CURLINFO_REDIRECT_URL, &url);
    }
    return PLAIT_OK;
}

static bool may_pass(CURLcode outcome, const pl_response *response)
{
    static const CURLcode passing[] = {CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT,
                                       CURLE_PARTIAL_FILE,    CURLE_GOT_NOTHING,
                                       CURLE_SEND_ERROR,      CURLE_RECV_ERROR,
                                       CURLE_HTTP2_STREAM,    CURLE_SSL_CONNECT_ERROR};
    for (size_t i = 0; i < PL_COUNT(passing); i++)
        if (outcome == passing[i])
            return true;
    /* S3 gives these two with a status of 400, or even 200. */
    bool hiccup = strstr(response->body.at, "<Code>RequestTimeout</Code>") ||
                  strstr(response->body.at, "<Code>InternalError</Code>");
    long status = response->status;
    return outcome == CURLE_OK &&
           (hiccup || status == 408 || status == 429 || (status >= 500 && status != 501));
}

plait_status pl_http(const pl_client *client, const pl_request *request, pl_response *response,
                     plait_error *err)
{
    __attribute__((cleanup(transfer_drop))) transfer job = {request, response, .err = err};
    PL_TRY(set_up(client, &job, err));
    CURLcode outcome;
    for (int attempt = 0;; attempt++) {
        PL_TRY(request->asks_where ? ask_and_send(&job, &outcome, err)
                                   : perform(&job, &outcome, err));
        if (client->has_secrets)
            PL_TRY(follow(&job, &outcome, err));
        if (attempt + 1 == ATTEMPTS || job.copied || !may_pass(outcome, response))
            break;
        for (int slept = 0; slept < FIRST_DELAY_MILLISECONDS << attempt;
             slept += POLL_MILLISECONDS) {
            PL_TRY(pl_check_stop(err));
            usleep(POLL_MILLISECONDS * 1000);
        }
    }
    return outcome == CURLE_OK ? PLAIT_OK
                               : pl_fail(err, PLAIT_IO, "%s", curl_easy_strerror(outcome));
}

plait_status pl_http_check(const pl_response *response, const char *detail, plait_error *err)
{
    long status = response->status;
    if (status >= 200 && status < 300)
        return PLAIT_OK;
    bool absent = status == 404 || status == 410;
    return pl_fail(err, absent ? PLAIT_NOT_FOUND : PLAIT_IO, "%s (HTTP %ld%s%.200s)",
                   absent                           ? "no such file"
                   : status == 401 || status == 403 ? "access was refused"
                                                    : "the request failed",
                   status, detail && *detail ? ", " : "", detail ? detail : "");
}

pl_request pl_range_request(const char *url, uint64_t offset, size_t size, void *into,
                            char range[static 48])
{
    (void)snprintf(range, 48, "%" PRIu64 "-%" PRIu64, offset, offset + size - 1);
    return (pl_request){.url = url, .range = range, .into = into, .room = size};
}

plait_status pl_range_check(const pl_response *response, const pl_entry *entry, size_t size,
                            plait_error *err)
{
    if (response->status != 416)
        PL_TRY(pl_http_check(response, NULL, err));
    bool same = response->received == size && response->size == entry->size &&
                strcmp(response->version, entry->version) == 0;
    return same && response->status != 416 ? PLAIT_OK : pl_changed(err);
}

void pl_url_escape(const char *text, bool is_path, pl_bytes *out)
{
    for (;;) {
        size_t length = is_path ? strcspn(text, "/") : strlen(text);
        char *escaped = length ? curl_easy_escape(NULL, text, (int)length) : NULL;
        out->failed |= length && !escaped;
        pl_bytes_printf(out, "%s%s", escaped ? escaped : "", text[length] ? "/" : "");
        curl_free(escaped);
        if (!text[length])
            return;
        text += length + 1;
    }
}
