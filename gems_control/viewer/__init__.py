"""The browser page of `gems view`: an ordinary ROS client, drawn with Viser."""
