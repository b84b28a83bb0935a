from django.urls import path
from django.views.generic import View

urlpatterns = [
    path("file/", View.as_view(), name="file_preview"),
    path("v/<int:number>/compare/", View.as_view(), name="compare_versions"),
    path("v/<int:number>/entries/<int:seq>/restore-preview/", View.as_view(), name="restore_preview"),
]
