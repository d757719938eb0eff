// Requests to the server. libcurl is loaded on first use: with TLS behind it, linking it would add
// milliseconds to the start of every command.
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>

#include "base/io.h"
#include "store/clickhouse/server.h"

#define LIBRARY "libcurl.so.4"
// With the first, a failure midway through an answer still gives a status that says so.
#define SETTINGS "wait_end_of_query=1"
#define INSERT_SETTINGS "insert_distributed_sync=1"

enum {
	CONNECT_SECONDS = 5,
	INSERT_SECONDS = 30,
	QUERY_SECONDS = 600,
	LARGEST_ANSWER = 1 << 30,
	LONGEST_QUOTE = 300,
};

struct curl_library {
	void *library;
	CURL *handle;
};

#define CALL(server, function) ((__typeof__(&(function)))dlsym((server)->curl->library, #function))
#define SET_OPTION(server, option, value) \
	CALL(server, curl_easy_setopt)((server)->curl->handle, CURLOPT_##option, value)

static bool is_plain_name(const char *name)
{
	return g_regex_match_simple("^[\\w-]{1,100}\\z", name, G_REGEX_RAW, 0);
}

// No message repeats a URL that may hold a password.
static struct error *parse_url(struct clickhouse *server, const char *url)
{
	if (strchr(url, '@') || strchr(url, '?'))
		return error_advise(
			error_misuse("the store's URL must hold no user, password or query"),
			"set CLICKHOUSE_USER, and CLICKHOUSE_PASSWORD or CLICKHOUSE_PASSWORD_FILE");
	g_auto(GStrv) parts =
		g_regex_split_simple("^(https?://[^/#\\s]+(?:/[^/#\\s]+)*?)(?:/([^/]+))?/?()\\z",
				     url, G_REGEX_RAW | G_REGEX_CASELESS, 0);

	if (g_strv_length(parts) < 4 || !is_plain_name(parts[2]))
		return error_advise(
			error_misuse("'%s' names no ClickHouse database", url),
			"write http[s]://HOST:PORT/DATABASE, with letters, digits, _ and - in the last");
	server->url = g_strdup(url);
	server->endpoint = g_strdup(parts[1]);
	server->database = g_strdup(parts[2]);
	return NULL;
}

static struct error *read_credentials(struct clickhouse *server)
{
	const char *path = g_getenv("CLICKHOUSE_PASSWORD_FILE");
	GError *problem = NULL;

	server->user = g_strdup(g_getenv("CLICKHOUSE_USER") ?: "default");
	if (!path || !*path) {
		server->password = g_strdup(g_getenv("CLICKHOUSE_PASSWORD") ?: "");
		return NULL;
	}
	if (!g_file_get_contents(path, &server->password, NULL, &problem))
		return error_wrap(error_from_glib(problem), "CLICKHOUSE_PASSWORD_FILE");
	char *text =
		server->password + (g_str_has_prefix(server->password, "\xef\xbb\xbf") ? 3 : 0);

	text += strspn(text, "\r\n");
	text[strcspn(text, "\r\n")] = 0;
	memmove(server->password, text, strlen(text) + 1);
	return NULL;
}

static struct error *load_library(struct clickhouse *server)
{
	server->curl->library = dlopen(LIBRARY, RTLD_NOW);
	server->curl->handle = server->curl->library ? CALL(server, curl_easy_init)() : NULL;
	return server->curl->handle ?
		       NULL :
		       error_advise(error_new("load " LIBRARY ": %s", dlerror() ?: "it failed"),
				    "install libcurl (libcurl4 on Debian)");
}

struct error *clickhouse_create(const char *url, const char *cluster, struct clickhouse **ret)
{
	AUTO(clickhouse_destroyp) struct clickhouse *server = g_new(struct clickhouse, 1);

	*server = (struct clickhouse){ .cluster = g_strdup(cluster),
				       .deadline = UINT64_MAX,
				       .curl = g_new0(struct curl_library, 1) };
	if (cluster && !is_plain_name(cluster))
		return error_advise(error_misuse("'%s' is not the name of a cluster", cluster),
				    "give one from the server's remote_servers");
	struct error *err = parse_url(server, url)	     ?:
				    read_credentials(server) ?:
							       load_library(server);

	if (!err)
		*ret = TAKE(server);
	return err;
}

void clickhouse_destroy(struct clickhouse *server)
{
	if (!server)
		return;
	if (server->curl->handle)
		CALL(server, curl_easy_cleanup)(server->curl->handle);
	g_free(server->curl);
	g_free(server->url);
	g_free(server->endpoint);
	g_free(server->database);
	g_free(server->cluster);
	g_free(server->user);
	g_free(server->password);
	set_free(&server->sent);
	g_free(server);
}

void clickhouse_set_deadline(struct clickhouse *server, uint64_t time)
{
	server->deadline = time;
}

static size_t take_answer(char *bytes, size_t size, size_t count, void *answer)
{
	GString *text = answer;

	if (text->len + count > LARGEST_ANSWER)
		return 0;
	g_string_append_len(text, bytes, (gssize)count);
	return count;
}

static int is_past_deadline(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
	const struct clickhouse *server = context;

	return clock_ns(CLOCK_MONOTONIC) > server->deadline;
}

static void set_usual_options(struct clickhouse *server, GString *answer, char *problem)
{
	const char *authorities = g_getenv("CURL_CA_BUNDLE") ?: g_getenv("SSL_CERT_FILE");

	CALL(server, curl_easy_reset)(server->curl->handle);
	SET_OPTION(server, ERRORBUFFER, problem);
	SET_OPTION(server, WRITEFUNCTION, take_answer);
	SET_OPTION(server, WRITEDATA, answer);
	SET_OPTION(server, XFERINFOFUNCTION, is_past_deadline);
	SET_OPTION(server, XFERINFODATA, server);
	SET_OPTION(server, NOPROGRESS, 0L);
	SET_OPTION(server, NOSIGNAL, 1L);
	SET_OPTION(server, CONNECTTIMEOUT, (long)CONNECT_SECONDS);
	SET_OPTION(server, USERNAME, server->user);
	SET_OPTION(server, PASSWORD, server->password);
	// On a reused connection that dies, libcurl would repeat an insert unasked.
	SET_OPTION(server, FORBID_REUSE, 1L);
	if (authorities && *authorities)
		SET_OPTION(server, CAINFO, authorities);
}

static curl_mime *attach_wanted(struct clickhouse *server, const struct out *rows)
{
	curl_mime *form = CALL(server, curl_mime_init)(server->curl->handle);
	curl_mimepart *part = CALL(server, curl_mime_addpart)(form);

	CALL(server, curl_mime_name)(part, "wanted");
	CALL(server, curl_mime_filename)(part, "wanted");
	CALL(server, curl_mime_data)(part, rows->data ?: "", rows->size);
	SET_OPTION(server, MIMEPOST, form);
	return form;
}

static char *address_of(const struct clickhouse *server, const struct request *request,
			const char *sql)
{
	g_autofree char *query = g_uri_escape_string(sql, NULL, false);
	g_autofree char *columns = g_uri_escape_string(request->wanted ?: "", NULL, false);

	if (request->wanted)
		return g_strdup_printf("%s/?" SETTINGS
				       "&wanted_format=RowBinary&wanted_structure=%s&query=%s",
				       server->endpoint, columns, query);
	return request->rows ? g_strdup_printf("%s/?" INSERT_SETTINGS "&query=%s", server->endpoint,
					       query) :
			       g_strdup_printf("%s/?" SETTINGS, server->endpoint);
}

static struct error *failure_of(const struct clickhouse *server, CURLcode code, const char *problem)
{
	struct error *err = error_new("%s: %s", server->url,
				      *problem ? problem : CALL(server, curl_easy_strerror)(code));

	if (code == CURLE_PEER_FAILED_VERIFICATION)
		return error_advise(
			err,
			"use the name that its certificate has, and name a private authority's in SSL_CERT_FILE");
	if (code == CURLE_WRITE_ERROR)
		return error_advise(
			err, "its answer is over 1 GB: choose a shorter time, or fewer hosts");
	return error_advise(err, "check that ClickHouse runs, and that this is its HTTP port");
}

static struct error *refusal_of(const struct clickhouse *server, long status, GString *answer)
{
	uint64_t code = g_str_has_prefix(answer->str, "Code: ") ?
				g_ascii_strtoull(answer->str + 6, NULL, 10) :
				0;

	if (*server->password)
		g_string_replace(answer, server->password, "***", 0);
	struct error *err =
		error_new("%s answers %ld: %.*s", server->url, status,
			  (int)MIN(strcspn(answer->str, "\r\n"), LONGEST_QUOTE), answer->str);

	// UNKNOWN_TABLE and UNKNOWN_DATABASE; then the refusals of a user or a password.
	if (code == 60 || code == 81)
		err->errnum = ENOENT;
	if (status == 401 || (code >= 192 && code <= 194) || code == 516)
		return error_advise(
			err,
			"set CLICKHOUSE_USER, and CLICKHOUSE_PASSWORD or CLICKHOUSE_PASSWORD_FILE");
	return err;
}

struct error *clickhouse_ask(struct clickhouse *server, const struct request *request, GBytes **ret)
{
	g_autoptr(GString) sql = g_string_new(request->sql), answer = g_string_new(NULL);
	g_autofree char *database = g_strconcat("`", server->database, "`", NULL);
	char problem[CURL_ERROR_SIZE] = "";
	long status = 0;

	g_string_replace(sql, "{db}", database, 0);
	g_autofree char *address = address_of(server, request, sql->str);

	set_usual_options(server, answer, problem);
	SET_OPTION(server, URL, address);
	SET_OPTION(server, TIMEOUT, (long)(ret ? QUERY_SECONDS : INSERT_SECONDS));
	curl_mime *form = request->wanted ? attach_wanted(server, request->rows) : NULL;

	if (!form) {
		SET_OPTION(server, POSTFIELDSIZE_LARGE,
			   (curl_off_t)(request->rows ? request->rows->size : sql->len));
		SET_OPTION(server, POSTFIELDS, request->rows ? request->rows->data : sql->str);
	}
	CURLcode code = CALL(server, curl_easy_perform)(server->curl->handle);

	CALL(server, curl_easy_getinfo)(server->curl->handle, CURLINFO_RESPONSE_CODE, &status);
	CALL(server, curl_easy_reset)(server->curl->handle);
	CALL(server, curl_mime_free)(form);
	if (code != CURLE_OK)
		return failure_of(server, code, problem);
	// Any other web server also says 200, but not with nothing else.
	if (status != 200 || (request->rows && !request->wanted && answer->len))
		return refusal_of(server, status, answer);
	if (ret)
		*ret = g_string_free_to_bytes(TAKE(answer));
	return NULL;
}
