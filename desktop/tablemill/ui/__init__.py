"""The window, in four layers: app, features, components and kit. Only this package imports Qt."""
