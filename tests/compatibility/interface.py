"""The public interface of whichever flagopt is imported, described as JSON."""

import inspect

import typer.main

import flagopt


def parameters(function):
    def describe(position, parameter):
        described = {"kind": parameter.kind.name}
        if parameter.kind is not parameter.KEYWORD_ONLY:
            described["position"] = position
        if parameter.default is parameter.empty:
            return described | {"required": True}
        if isinstance(parameter.default, str | int | float | tuple | bytes | None):
            return described | {"default": repr(parameter.default)}
        return described

    listed = inspect.signature(function).parameters.values()
    return {each.name: describe(position, each) for position, each in enumerate(listed)}


def functions():
    public = {name: getattr(flagopt, name) for name in flagopt.__all__}
    return {name: parameters(each) for name, each in public.items() if inspect.isfunction(each)}


def commands():
    from flagopt.cli.app import app

    def walk(words, command):
        shown = [each for each in command.params if not each.hidden]
        options = [each for each in shown if each.param_type_name == "option"]
        arguments = [each for each in shown if each.param_type_name == "argument"]
        flags = {
            flag: {"takes a value": not each.is_flag, "repeats": each.multiple, "required": each.required}
            for each in options
            for flag in (*each.opts, *each.secondary_opts)
        }
        listed = [{"repeats": each.nargs == -1, "required": each.required} for each in arguments]
        yield " ".join(words), {"flags": flags, "arguments": listed}
        for name, below in getattr(command, "commands", {}).items():
            yield from walk([*words, name], below)

    return dict(walk([], typer.main.get_command(app)))


def routes(openapi):
    def body_fields(operation):
        schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
        reference = schema.get("anyOf", [schema])[0].get("$ref")
        body = openapi["components"]["schemas"][reference.rpartition("/")[2]] if reference else {"properties": {}}
        return {f"body {name}": name in body.get("required", ()) for name in body["properties"]}

    def inputs(operation):
        """Whether each is required."""
        listed = {f"{each['in']} {each['name']}": each["required"] for each in operation.get("parameters", ())}
        return listed | body_fields(operation)

    paths = openapi["paths"]
    return {f"{method.upper()} {path}": inputs(each) for path in paths for method, each in paths[path].items()}
