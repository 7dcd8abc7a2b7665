// What both languages' standard libraries do with the values that they are handed.

const words = (list: string): ReadonlySet<string> => new Set(list.split(" "));

/** Methods whose result holds what their receiver holds. */
export const KEEPS_RECEIVER = words(
  "copy slice filter concat flat reverse toReversed sort toSorted values model_dump model_copy dict to_dict __aiter__ bind catch " +
    "finally with_options withOptions strip rstrip trim replace toString",
);

/** Methods that give one element of their receiver. */
export const GIVES_ELEMENT = words("get pop shift at find findLast setdefault __next__ __anext__");

/** Methods that call their first argument with each element. */
export const VISITS_ELEMENTS = words("map flatMap forEach filter find findLast some every reduce");

/** Methods that add their last argument to their receiver, and those that add its elements or fields. */
export const ADDS_ELEMENT = words("append appendleft push unshift add insert set put put_nowait enqueue setdefault");
export const ADDS_ALL = words("extend update");

/** Functions whose result holds what their arguments hold. */
export const KEEPS_ARGUMENTS = words(
  "dict list tuple sorted reversed iter aiter vars str String copy.copy copy.deepcopy structuredClone dataclasses.asdict " +
    "dataclasses.replace typing.cast typing_extensions.cast functools.partial asyncio.wait_for asyncio.create_task " +
    "Object.assign Object.freeze Object.values Array.from Promise.all Promise.resolve react.useCallback",
);

/** Functions that give their last argument where the environment has no value. */
export const HAS_DEFAULT = words("os.getenv os.environ.get");

/** Calls that load one row of a model class: Django's, given the class or its manager. */
export const LOADS_INSTANCE =
  /^(django\.shortcuts\.a?get_object_or_404|.*\.objects\.(.*\.)?a?(get|first|last|create))$/;

/** Functions that stand for a field's default in a dataclass or model. */
export const DECLARES_FIELD = words("dataclasses.field pydantic.Field pydantic.PrivateAttr");

/** Functions that stand for the result of their first argument, which a framework calls. */
export const RUNS_ARGUMENT = words("fastapi.Depends fastapi.Security");

/** A library that is handed a function gives back one that does the same, unless it keeps the first result. */
export const KEEPS_RESULT = /memo|cache|once|lazy/i;

/** Methods of the languages' own containers and strings. A call of one on a parameter is taken to be theirs. */
export const BUILTIN_METHODS = words(
  "get set has add delete clear keys values entries items map flatMap forEach filter find findLast findIndex some every " +
    "reduce includes indexOf push pop shift unshift append extend insert remove update setdefault slice splice concat " +
    "join split sort reverse at copy strip trim replace lower upper toLowerCase toUpperCase startswith endswith " +
    "startsWith endsWith format encode decode test match toString",
);
