"""The routes, and the guard around them."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from nmt import __version__
from nmt.serve import files, openapi, page_routes, protocols, suggestions
from nmt.serve.guard import FILE_PATH, Guard
from nmt.serve.refusals import Refusal
from nmt.serve.service import Service, service_of

EITHER = ["GET", "POST"]


async def health(request: Request) -> Response:
    service = service_of(request)
    in_hand = {"requests": service.requests, "documents": service.documents}
    return JSONResponse({"status": "ok", "version": __version__, **in_hand})


ROUTES = [
    Route("/translate", protocols.translate, methods=EITHER),
    Route("/detect", protocols.detect, methods=EITHER),
    Route("/suggest", suggestions.suggest, methods=["POST"]),
    Route("/languages", protocols.languages, methods=EITHER),
    Route("/frontend/settings", protocols.settings),
    Route(FILE_PATH, files.translate_file, methods=["POST"]),
    Route("/download_file/{name}", files.download_file),
    Route("/listPairs", protocols.list_pairs, methods=EITHER),
    Route("/health", health),
    Route("/openapi.json", openapi.description),
    Route("/docs", openapi.page),
    *page_routes.ROUTES,
]


def new_app(service: Service) -> Starlette:
    paths = {route.path.partition("/{")[0] for route in ROUTES}
    middleware = [Middleware(Guard, service.access, service.limits, paths)]
    if origins := list(service.access.origins):
        cors = Middleware(CORSMiddleware, origins, EITHER, ["Authorization"], expose_headers=["Retry-After"])
        middleware.insert(0, cors)
    app = Starlette(routes=ROUTES, middleware=middleware, exception_handlers={HTTPException: _no_route})
    app.state.service = service
    return app


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    response = Refusal(error.status_code, f"{error.detail}; /docs lists the routes.").response("unknown")
    response.headers.update(error.headers or {})
    return response
