#include "script/script.h"

#include "base/clock.h"
#include "format/features.h"
#include "terminal.h"

void script_init(struct script *script, const struct script_options *options,
		 struct tacho_stream *stream)
{
	*script = (struct script){ .options = options,
				   .format = options->json ? &script_json : &script_text,
				   .stream = stream,
				   .json.text = &script->out };
	script_locations_init(&script->locations, script);
}

void script_fini(struct script *script)
{
	tacho_vec_fini(&script->plans);
	tacho_truncations_fini(&script->truncations);
	tacho_arena_fini(&script->labels);
	tacho_text_fini(&script->out);
	tacho_text_fini(&script->scratch);
	tacho_text_fini(&script->event_text);
	tacho_error_free(script->failure);
	script_locations_fini(&script->locations);
	script_leaves_fini(&script->leaves);
	for (size_t i = 0; i < SCRIPT_HEADS; i++)
		tacho_text_fini(&script->heads[i].text);
	tacho_vec_fini(&script->cpus);
	tacho_vec_fini(&script->threads);
	tacho_vec_fini(&script->counts);
}

struct tacho_error *script_flush(struct script *script)
{
	script->has_printed |= script->out.length != 0;
	return cli_flush(&script->out);
}

void script_fail(struct script *script, struct tacho_error *err)
{
	if (script->failure)
		tacho_error_free(err);
	else
		script->failure = err;
}

const char *script_trace(struct script *script, const struct script_line *line,
			 const struct tacho_sample *sample)
{
	script->scratch.length = 0;
	tacho_tracepoints_print(script->stream->tracepoints, sample, line->view, &script->scratch);
	script->out.failed |= script->scratch.failed;
	return tacho_text_string(&script->scratch);
}

const struct script_wait_part script_wait_parts[] = {
	{ "syscall", "", tacho_wait_call_name },
	{ "resource", "", tacho_wait_resource_name },
	{ "waker", "woken by ", tacho_wait_waker_name },
	{ 0 },
};

const char *script_wait_part(struct script *script, const struct script_line *line,
			     const struct tacho_sample *sample, const struct script_wait_part *part)
{
	struct tacho_wait wait;

	script->scratch.length = 0;
	if (tacho_wait_of(sample, &wait))
		part->name(sample, line->view, &wait, &script->scratch);
	script->out.failed |= script->scratch.failed;
	return tacho_text_string(&script->scratch);
}

uint64_t script_time_of_day(const struct script *script, uint64_t time_ns)
{
	struct tacho_clock_reference reference;

	tacho_feature_clock(&script->stream->recording, &reference);
	return tacho_clock_unix_ns(reference, time_ns);
}
